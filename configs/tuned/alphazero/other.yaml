# @package _global_
agent:
  gamma: 0.99
  td_lambda: 0.8
  value_weight: 1.0
