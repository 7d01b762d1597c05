# @package _global_
# A mask's head scores every cell for every operation, from the torso's features alone.
network:
  width: 32
