# @package _global_
# The sweep `observations` on ARC-AGI-1's training set, at its real size.
defaults:
  - observations
  - _self_
run_dir: outputs/observations_agi1
env:
  scenario:
    name: AGI1-train
arch:
  total_timesteps: 1e5
  num_evaluation: 1
hydra:
  sweeper:
    params:
      arch.seed: range(3)
      tuned/ppo: "[]"  # The jobs that show the answer would otherwise have settings of their own.
