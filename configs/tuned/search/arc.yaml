# @package _global_
env:
  action:
    mode: bbox
  observation_wrappers:
    answer_grid: false
