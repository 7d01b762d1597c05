# @package _global_
# These numbers are for ARC with point actions. configs/tuned/pqn has what differs elsewhere.
defaults:
  - _self_
  - /tuned/pqn: null  # Without this line, the numbers below hold everywhere.

# The keys that PPO has too are explained in ppo.yaml.
agent:
  name: pqn
  _target_: arcbase.agents.pqn.PQN
  rollout_steps: 8
  epochs: 1
  num_minibatches: 8
  learning_rate: 1.2e-3  # 5 × 5 bears more, but full-size grids do not.
  final_learning_rate_fraction: 0.1
  max_grad_norm: 1.0
  gamma: 0.7
  reward_per_cell: true
  symlog_scale: 0.2
  reward_clip: 0.2
  q_lambda: 0.2
  epsilon_start: 0.5
  epsilon_end: 0.05
  epsilon_decay_fraction: 0.3  # of the run
  network_layer_norm: true     # the default of network.layer_norm, where a network has that key
arch:
  total_timesteps: 2e5
