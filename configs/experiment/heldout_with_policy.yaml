# @package _global_
# The vote, with the pre-trained in-context policy as one more painter of small tasks.
defaults:
  - heldout
  - _self_
  - override /network: in_context
agent:
  policy_steps: 4
  policy_learning_rate: 0.025
  painter_weight: 1.0
  policy_weight: 2.0  # A copy of another painter has at most 1, and there are 6.
