# @package _global_
# The floor. With env.action.operations=[submit], it copies the input.
defaults:
  - override /agent: random
env:
  scenario:
    name: Mini-all
  observation_wrappers:
    answer_grid: false
