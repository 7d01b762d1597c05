# @package _global_
agent:
  simulations: 4
  considered_actions: 4
  gamma: 0.9
  value_scale: 0.3
