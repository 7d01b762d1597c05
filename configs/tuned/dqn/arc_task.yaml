# @package _global_
agent:
  rollout_steps: 8
  replay_steps: 8192  # 0.5 GB
  gradient_steps: 4
  learning_rate: 3e-3
  gamma: 0.9
  epsilon_start: 0.5
  epsilon_end: 0.05
arch:
  total_num_envs: 32
  total_timesteps: 2e5
