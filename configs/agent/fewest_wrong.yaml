# @package _global_
# For env=arc_rules: at each step, the candidate that would leave the fewest cells wrong.
defaults:
  - override /env: arc_rules
agent:
  name: fewest_wrong
  _target_: arcbase.agents.fewest_wrong.FewestWrong
  rollout_steps: 1
arch:
  total_num_envs: 1
  total_timesteps: 1
  num_evaluation: 1
evaluation:
  samples: 1
