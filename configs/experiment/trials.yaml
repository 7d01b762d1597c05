# @package _global_
# RL²: a cell wants one of four colours, and only the reward for submitting says which.
defaults:
  - override /agent: ppo_rnn
  - override /network: mlp
  - override /reward: sparse
env:
  scenario:
    name: Generated-hidden_colour
  action:
    operations: [fill_1, fill_2, fill_3, fill_4, submit]
  observation_wrappers: {answer_grid: false, input_grid: false, contextual: false}
  canvas: 1
  max_episode_steps: 2
  wrappers:
    - _target_: arcbase.envs.Trials
      episodes: 4
reward:
  success_bonus: 1.0
agent:
  rollout_steps: 16
  epochs: 2
  learning_rate: 3e-3
  gamma: 0.95
  gae_lambda: 0.8
  entropy_weight: 0.05
  barrier_weight: 0.0
  reward_per_cell: false
  reward_clip: null
  symlog_scale: null
evaluation:
  policy: sample
  episodes: 256
arch:
  total_timesteps: 4e5
  num_evaluation: 1
