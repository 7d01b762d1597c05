# @package _global_
# The in-context policy with frozen weights: the shipped ones, or those of init_from.
defaults:
  - override /env: in_context
  - override /network: in_context
agent:
  name: in_context
  _target_: arcbase.agents.in_context.agent.Frozen
  pretrained: true
  untrained: false  # If true, it may play random weights, as a control.
  vote_symmetries: false  # If true, evaluation reads a task through all eight, and they vote.
  rollout_steps: 1
arch:
  total_num_envs: 1
  total_timesteps: 1
  num_evaluation: 1
