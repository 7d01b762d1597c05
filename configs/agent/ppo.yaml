# @package _global_
# These numbers are for ARC with point actions. configs/tuned/ppo has what differs elsewhere.
defaults:
  - _self_
  - /tuned/ppo: null  # Without this line, the numbers below hold everywhere.

agent:
  name: ppo
  _target_: arcbase.agents.ppo.PPO
  rollout_steps: 8       # per environment and update
  epochs: 1              # ARC's steps are cheaper than a second pass
  num_minibatches: 8
  learning_rate: 1e-2
  final_learning_rate_fraction: 0.1  # reached linearly, at the end
  max_grad_norm: 1.0
  gamma: 0.3             # A step is paid at once for its cells, so looking far ahead adds noise.
  gae_lambda: 0.0
  reward_clip: 0.2       # learn from clip(reward / this, -1, 1); null: from the reward as it is
  reward_per_cell: true  # A cell earns the same at every size, and an edit's loss is never clipped.
  symlog_scale: 0.2      # Larger returns are learned on a log scale; null: as they are.
  clip_epsilon: 0.2
  value_weight: 0.5
  entropy_weight: 0.05
  barrier_weight: 0.1    # keeps every operation in use
arch:
  total_timesteps: 2e5
