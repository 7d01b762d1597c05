# @package _global_
agent:
  learning_rate: 3e-3
  gamma: 0.5
  reward_clip: 0.1
  entropy_weight: 0.2
arch:
  total_timesteps: 3e5
