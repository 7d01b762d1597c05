# @package _global_
arch:
  total_timesteps: 5e4
