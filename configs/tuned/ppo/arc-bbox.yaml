# @package _global_
agent:
  entropy_weight: 0.04
