# @package _global_
agent:
  rollout_steps: 16
  epochs: 1
  num_minibatches: 4
  learning_rate: 5e-3
  gamma: 0.95
  q_lambda: 0.7
  epsilon_start: 0.5
  epsilon_end: 0.05
arch:
  total_num_envs: 32
  total_timesteps: 2e5
