# @package _global_
# PPO's settings, and its overlays.
defaults:
  - ppo
  - _self_

agent:
  name: ppo_rnn
  _target_: arcbase.agents.ppo_rnn.RecurrentPPO
  hidden_width: 32  # of the GRU. Gradients reach back at most rollout_steps.
