# @package _global_
objective: episode_return
