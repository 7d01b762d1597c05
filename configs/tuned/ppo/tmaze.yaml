# @package _global_
arch:
  total_timesteps: 1e5
