# @package _global_
agent:
  rollout_steps: 32
  epochs: 4
  learning_rate: 2e-3
  gamma: 0.99
  gae_lambda: 0.95
  reward_per_cell: false
  symlog_scale: null
  reward_clip: null
  entropy_weight: 0.01
  barrier_weight: 0.0
arch:
  total_timesteps: 5e5
