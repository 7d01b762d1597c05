# @package _global_
agent:
  rollout_steps: 8
  replay_steps: 32768  # 0.4 GB
  gradient_steps: 2
  learning_rate: 5e-3
  gamma: 0.95
  epsilon_start: 0.5
  epsilon_end: 0.05
arch:
  total_num_envs: 32
  total_timesteps: 2e5
