# @package _global_
# The keys that PPO has too are explained in ppo.yaml.
agent:
  name: dqn
  _target_: arcbase.agents.dqn.DQN
  rollout_steps: 8
  replay_steps: 32768  # over all environments; about 1 GB at 30 × 30
  batch_size: 128
  gradient_steps: 8    # after each rollout
  n_step: 2
  target_rate: 0.05    # how far the target network moves at each gradient step
  learning_rate: ${by:env.name,{other:1e-3,arc:3e-3}}
  final_learning_rate_fraction: 0.1
  max_grad_norm: 1.0
  gamma: ${by:env.name,{other:0.99,jumanji:0.95,arc:0.5}}
  reward_clip: ${by:env.name,{other:null,cartpole:50,arc:0.2}}
  epsilon_start: 1.0
  epsilon_end: 0.1
  epsilon_decay_fraction: 0.4  # of the run
arch:
  total_timesteps: ${by:env.name,{other:1e6,corridor:5e4,arc:${by:env.action.mode,{point:2e5,bbox:6e5}}}}
