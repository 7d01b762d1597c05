# @package _global_
# The shipped rule policy answers a scenario with its weights frozen. The features are hand-made.
defaults:
  - override /env: arc_rules
  - override /agent: frozen
env:
  scenario:
    name: Mini-untouched
network:
  pretrained: true
evaluation:
  samples: 32
