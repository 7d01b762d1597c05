# @package _global_
agent:
  gamma: 0.95
