# @package _global_
agent:
  _target_: arcbase.solvers.blind.BlindSearch
  beam_width: 192
  max_length: null  # env.max_episode_steps says
  num_boxes: null
arch:
  policy_per_task: false
  total_timesteps: 1
evaluation:
  samples: 1
