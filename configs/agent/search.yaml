# @package _global_
defaults:
  - _self_
  - /tuned/search: null

agent:
  name: search
  _target_: arcbase.solvers.search.Search
  rollout_steps: 1
  beam_width: 8
  max_length: 8
  num_boxes: 256  # tried per update; 5 × 5 has 225
arch:
  policy_per_task: true
  total_num_envs: 1
  total_timesteps: 8  # each makes the sequences at most one action longer
  num_evaluation: 1
