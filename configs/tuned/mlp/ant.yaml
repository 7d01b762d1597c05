# @package _global_
network:
  dense: [128, 128]
  layer_norm: true
