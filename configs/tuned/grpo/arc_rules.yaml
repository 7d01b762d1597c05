# @package _global_
agent:
  group_size: 6
  rollout_steps: ${env.max_episode_steps}
  epochs: 1
  num_minibatches: 1
  learning_rate: 1e-2
  final_learning_rate_fraction: 0.0
  gamma: 1.0
  entropy_weight: 0.06
arch:
  total_num_envs: 36
  total_timesteps: 2e5
