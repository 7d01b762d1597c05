# @package _global_
agent:
  entropy_weight: 0.03
  barrier_weight: 0.3
