# @package _global_
agent:
  learning_rate: 1e-3
  gamma: 0.97
  reward_clip: 20
  entropy_weight: 0.0
arch:
  total_timesteps: 1e6
