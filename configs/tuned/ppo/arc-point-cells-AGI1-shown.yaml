# @package _global_
# Tuned for the seconds until an accuracy of 0.99 on AGI1-train. With the answer hidden, these
# settings learn more slowly than the usual ones.
agent:
  rollout_steps: 4  # Twice the gradient steps, which cost little beside grids of this size.
  learning_rate: 1.2e-2
  gamma: 0.1
  symlog_scale: 0.03  # An edit can spoil 900 cells here, which must not drown a single one.
  value_weight: 5.0
  entropy_weight: 0.02
  barrier_weight: 0.04
arch:
  total_timesteps: 1e5
  num_evaluation: 2
