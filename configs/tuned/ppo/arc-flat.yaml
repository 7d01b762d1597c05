# @package _global_
agent:
  gamma: 0.5
  gae_lambda: 0.0
  reward_clip: 0.1
  entropy_weight: 0.2
arch:
  total_timesteps: 3e5
