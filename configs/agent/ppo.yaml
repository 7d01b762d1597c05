# @package _global_
agent:
  name: ppo
  _target_: arcbase.agents.ppo.PPO
  rollout_steps: 8
  epochs: 1
  num_minibatches: 8
  learning_rate: 3e-3
  final_learning_rate_fraction: 0.1
  max_grad_norm: 1.0
  gamma: 0.7
  reward_clip: 0.2
  gae_lambda: 0.3
  clip_epsilon: 0.2
  value_weight: 0.5
  entropy_weight: 0.02
  barrier_weight: 0.01
