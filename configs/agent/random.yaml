# @package _global_
defaults:
  - _self_
  - /tuned/random: null

agent:
  name: random
  _target_: arcbase.agents.random.RandomAgent
  rollout_steps: 16
arch:
  total_timesteps: 2e4
  num_evaluation: 1
evaluation:
  policy: sample
