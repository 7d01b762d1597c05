# @package _global_
agent:
  rollout_steps: 16
  epochs: 1
  num_minibatches: 2
  learning_rate: 1.2e-2
  final_learning_rate_fraction: 0.0
  gamma: 1.0
  gae_lambda: 1.0
  entropy_weight: 0.035  # With less, it settles early on lookup tables, which fit in one step.
arch:
  total_num_envs: 32
  total_timesteps: 2e5
