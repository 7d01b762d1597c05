# @package _global_
agent:
  learning_rate: 1e-4  # On half of Mini-dev, no larger rate answered more test pairs.
arch:
  fine_tune_steps: 6144
