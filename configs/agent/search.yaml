# @package _global_
defaults:
  - solver
  - override /env: boxes

agent:
  name: search
  _target_: arcbase.solvers.search.Search
  beam_width: 8
  max_length: 8
  num_boxes: 256  # tried per update; 5 × 5 has 225
arch:
  total_timesteps: 8  # each makes the sequences at most one action longer
