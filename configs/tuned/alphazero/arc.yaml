# @package _global_
env:
  action:
    mode: bbox
  observation_wrappers:
    input_grid: false
    contextual: false
  min_step_limit: 20
reward:  # Every way to the right grid gains the same similarity, so the shortest pays most.
  step_penalty: -0.1
  success_bonus: 0.3
  unsolved_submission_penalty: -2.0
