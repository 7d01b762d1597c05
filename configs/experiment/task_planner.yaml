# @package _global_
# The shipped policy guides a search on each task's demonstrations. The operations are hand-made.
defaults:
  - override /env: arc_task
  - override /agent: beam
env:
  scenario:
    name: Mini-untouched
network:
  pretrained: true
