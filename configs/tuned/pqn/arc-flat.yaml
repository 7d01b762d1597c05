# @package _global_
agent:
  learning_rate: 3e-3
  gamma: 0.5
  epsilon_start: 1.0
  epsilon_end: 0.1
  epsilon_decay_fraction: 0.4
