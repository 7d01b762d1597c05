# @package _global_
# One supervised painter for all the tasks, with a learned vector for each.
defaults:
  - override /agent: imitation
env:
  observation_wrappers:
    task_index: true
network:
  width: 64
agent:
  learning_rate: 0.01
  l1_weight: 1e-5
arch:
  policy_per_task: false
  total_num_envs: 32
  total_timesteps: 1e5
