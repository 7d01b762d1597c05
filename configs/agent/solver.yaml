# @package _global_
# What every solver shares. One of your own lists it in its defaults: see docs/new-solver.md.
defaults:
  - override /env: painting

agent:
  name: solver
  _target_: ???  # a function, or a subclass of Solver

arch:
  total_num_envs: 1
  total_timesteps: 1  # updates, for a solver that works in rounds
  num_evaluation: 1
