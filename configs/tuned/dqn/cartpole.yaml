# @package _global_
agent:
  reward_clip: 50
