# @package _global_
arch:
  total_timesteps: 6e5
