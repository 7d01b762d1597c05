# @package _global_
# These numbers are for ARC's pairs. configs/tuned/alphazero has what differs elsewhere.
defaults:
  - _self_
  - /tuned/alphazero: null

# The keys that PPO has too are explained in ppo.yaml.
agent:
  name: alphazero
  _target_: arcbase.agents.planning.alphazero.GumbelAlphaZero
  rollout_steps: 8
  simulations: 8              # per step, in training
  evaluation_simulations: 16  # 0: the network alone
  considered_actions: 8       # at the root
  value_scale: 1.0            # Values add about 50 times this to the logits.
  epochs: 2
  num_minibatches: 4
  learning_rate: 3e-3
  final_learning_rate_fraction: 0.1
  max_grad_norm: 1.0
  gamma: 1.0
  td_lambda: 0.0
  value_weight: 20.0
arch:
  total_num_envs: 16
  total_timesteps: 4e4
  num_evaluation: 1
