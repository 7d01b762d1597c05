# @package _global_
# One supervised painter that reads the demonstrations, scored on tasks that it was not trained on.
defaults:
  - override /agent: imitation
  - override /network: painter_context
env:
  scenario:
    name: Mini-dev
  observation_wrappers:
    contextual: true
  augmentation:
    symmetries: true
    colours: true
evaluation:
  scenario: Mini-untouched
agent:
  learning_rate: 3e-3
  l1_weight: 0.0
arch:
  policy_per_task: false
  total_num_envs: 32
  total_timesteps: 3e5
