# @package _global_
# One supervised painter per task.
defaults:
  - override /agent: imitation
  - override /env: painting
  - override /network: painter_pointer
