# @package _global_
agent:
  gamma: 0.3
  gae_lambda: 0.0
  entropy_weight: 0.04
  barrier_weight: 0.3
arch:
  total_timesteps: 3e5
