# @package _global_
agent:
  learning_rate: 1e-3
  gamma: 0.99
  reward_per_cell: false
  symlog_scale: null
  reward_clip: null
  q_lambda: 0.8
  epsilon_start: 1.0
  epsilon_end: 0.1
  epsilon_decay_fraction: 0.4
arch:
  total_timesteps: 1e6
