# @package _global_
agent:
  learning_rate: 1e-3
  gamma: 0.99
  reward_clip: null
arch:
  total_timesteps: 1e6
