# @package _global_
agent:
  learning_rate: 6e-3
  gamma: 0.3
  gae_lambda: 0.0
  entropy_weight: 0.06
  barrier_weight: 1.0
arch:
  total_timesteps: 4e5
