# @package _global_
agent:
  learning_rate: 2e-3
