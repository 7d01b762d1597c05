# @package _global_
# PQN from reward alone, with a painter per task.
defaults:
  - override /agent: pqn
  - override /env: painting
  - override /network: painter_pointer
agent:
  rollout_steps: 32
  num_minibatches: 4
  learning_rate: 0.03
  gamma: 0.0
  q_lambda: 0.0
  reward_clip: 0.04
  reward_per_cell: false
  symlog_scale: null
  epsilon_start: 1.0
  epsilon_end: 0.7
  epsilon_decay_fraction: 0.4
  l1_weight: 3e-4
arch:
  policy_per_task: true
  total_num_envs: 16
  total_timesteps: 3e4
  num_evaluation: 1
