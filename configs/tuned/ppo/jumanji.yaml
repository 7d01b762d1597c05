# @package _global_
agent:
  epochs: 2
arch:
  total_timesteps: 2e6
