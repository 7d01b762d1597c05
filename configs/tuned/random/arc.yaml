# @package _global_
env:
  action:
    use_mask: false
