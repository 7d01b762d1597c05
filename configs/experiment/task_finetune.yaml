# @package _global_
# The second of the two runs that made the shipped weights. Give it the first as init_from.
defaults:
  - task_pretrain
  - override /sampler: plr  # Many real tasks are never solved, and those teach little.
sampler:
  temperature: 2.0
env:
  training:
    pay_for: held_out
evaluation:
  scenario: Mini-dev
agent:
  learning_rate: 1e-3
  final_learning_rate_fraction: 0.0
arch:
  total_timesteps: 5e5
  num_evaluation: 4
