# @package _global_
# The control for env=arc_task: a beam search on the wrong cells, with no network. It is not RL.
agent:
  name: blind
  _target_: arcbase.solvers.blind.BlindSearch
  rollout_steps: 1
  beam_width: 192  # at most 4,096
arch:
  total_num_envs: 1
  total_timesteps: 1
  num_evaluation: 1
