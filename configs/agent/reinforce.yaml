# @package _global_
# REINFORCE with a learned baseline (Williams 1992): one gradient step on each fresh batch, along
# log-probability × (return - value). That is PPO's first step, before any ratio can be clipped.
defaults:
  - ppo
  - _self_

agent:
  name: reinforce
  epochs: 1
  num_minibatches: 1
  gae_lambda: 1.0  # Whole returns. The value stands in only for what follows the rollout.
arch:
  total_num_envs: 16
