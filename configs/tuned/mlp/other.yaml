# @package _global_
network:
  dense: [64, 64]
