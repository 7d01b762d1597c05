# @package _global_
# One supervised painter per task.
defaults:
  - override /agent: imitation
