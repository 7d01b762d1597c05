# @package _global_
agent:
  rollout_steps: 16
  epochs: 1
  num_minibatches: 2
  learning_rate: 8e-3
  final_learning_rate_fraction: 0.0
  gamma: 1.0
  gae_lambda: 0.9
  entropy_weight: 0.003
arch:
  total_num_envs: 32
  total_timesteps: 2e5
