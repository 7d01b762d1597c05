# @package _global_
# Our best score on test pairs. It is supervised, not RL.
defaults:
  - override /agent: vote
