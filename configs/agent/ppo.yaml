# @package _global_
# ${by:KEY,{a:1,b:2}} is 2 when KEY is b, and the first value otherwise. Of two keys, the first wins.
agent:
  name: ppo
  _target_: arcbase.agents.ppo.PPO
  rollout_steps: ${by:env.name,{other:32,arc:8}}  # per environment and update
  epochs: ${by:env.name,{other:4,jumanji:2,arc:1}}  # ARC's steps are cheaper than a second pass
  num_minibatches: 8
  learning_rate: ${by:env.name,{other:2e-3,ant:1e-3,
    arc:${by:network.name,env.action.mode,{point:3e-3,mask:6e-3,mlp:6e-3,arc_deep_cnn:2e-3,arc_visual_resnet:2e-3}}}}
  final_learning_rate_fraction: 0.1  # reached linearly, at the end
  max_grad_norm: 1.0
  # In ARC a step is paid at once for the cells that it puts right, so looking ahead adds only noise.
  gamma: ${by:env.name,{other:0.99,ant:0.97,
    arc:${by:network.head,env.action.mode,{point:0.7,bbox:0.3,mask:0.3,flat:0.5}}}}
  gae_lambda: ${by:env.name,{other:0.95,
    arc:${by:network.head,env.action.mode,{point:0.3,bbox:0.0,mask:0.0,flat:0.0}}}}
  # Learn from clip(reward / this, -1, 1); null: from the reward as it is.
  reward_clip: ${by:env.name,{other:null,cartpole:50,ant:20,arc:${by:network.head,{pointing:0.2,flat:0.1}}}}
  clip_epsilon: 0.2
  value_weight: 0.5
  entropy_weight: ${by:env.name,{other:0.01,ant:0.0,
    arc:${by:network.head,env.action.mode,{point:0.02,bbox:0.04,mask:0.06,flat:0.2}}}}
  # Keeps every operation in use.
  barrier_weight: ${by:env.name,{other:0.0,arc:${by:env.action.mode,{point:0.1,bbox:0.3,mask:1.0}}}}
arch:
  total_timesteps: ${by:env.name,{other:5e5,corridor:5e4,jumanji:2e6,ant:1e6,
    arc:${by:network.head,env.action.mode,{point:2e5,bbox:3e5,mask:4e5,flat:3e5}}}}
