# @package _global_
# PPO from reward alone, with a painter per task.
defaults:
  - override /agent: ppo
  - override /env: painting
  - override /network: painter_pointer
agent:
  rollout_steps: 32
  num_minibatches: 4
  learning_rate: 0.03
  gamma: 0.0
  gae_lambda: 0.0
  reward_clip: 0.04
  reward_per_cell: false
  symlog_scale: null
  entropy_weight: 0.5  # with little, a painter settles on copying the input
  barrier_weight: 0.0
  l1_weight: 1e-3
arch:
  policy_per_task: true
  total_num_envs: 16
  total_timesteps: 3e4
  num_evaluation: 1
