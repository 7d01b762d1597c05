# @package _global_
agent:
  learning_rate: 6e-3
