# @package _global_
defaults:
  - context@env.context: default
  - _self_
  - override /network: mlp
  - override /reward: null

env:
  name: corridor
  _target_: arcbase.envs.corridor.Corridor
  length: 5
  max_episode_steps: 50
