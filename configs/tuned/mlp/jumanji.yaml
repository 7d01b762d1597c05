# @package _global_
network:
  dense: [128, 128]
