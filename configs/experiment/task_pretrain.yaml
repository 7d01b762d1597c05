# @package _global_
# The run that made the shipped weights: PPO, from reward alone.
defaults:
  - override /env: arc_task
  - override /sampler: plr  # No episode solves half of the real tasks, and those teach little.
sampler:
  temperature: 2.0
env:
  scenario:
    name: AGI1-train
  training:
    more_scenarios: [Mini-dev]
    canvas: 20
evaluation:
  scenario: Mini-dev
agent:
  final_learning_rate_fraction: 0.0
arch:
  total_timesteps: 1e6
  num_evaluation: 8
