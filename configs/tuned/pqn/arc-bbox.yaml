# @package _global_
arch:
  total_timesteps: 4e5
