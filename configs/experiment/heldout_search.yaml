# @package _global_
# One sequence of actions per task, found by search.
defaults:
  - override /agent: search
env:
  scenario:
    name: Mini-all
