# @package _global_
# ${by:KEY,{a:1,b:2}} is 2 when KEY is b, and the first value otherwise. Of two keys, the first wins.
agent:
  name: ppo
  _target_: arcbase.agents.ppo.PPO
  rollout_steps: 8  # per environment and update
  epochs: 1         # the environment is cheaper than a second pass
  num_minibatches: 8
  learning_rate: ${by:network.name,env.action.mode,{point:3e-3,mask:6e-3,mlp:6e-3,arc_deep_cnn:2e-3,arc_visual_resnet:2e-3}}
  final_learning_rate_fraction: 0.1  # reached linearly, at the end
  max_grad_norm: 1.0
  # A step is paid at once for the cells that it puts right, so looking far ahead only adds noise.
  gamma: ${by:network.head,env.action.mode,{point:0.7,bbox:0.3,mask:0.3,flat:0.5}}
  gae_lambda: ${by:network.head,env.action.mode,{point:0.3,bbox:0.0,mask:0.0,flat:0.0}}
  reward_clip: ${by:network.head,{pointing:0.2,flat:0.1}}  # learn from clip(reward / this, -1, 1); null: as it is
  clip_epsilon: 0.2
  value_weight: 0.5
  entropy_weight: ${by:network.head,env.action.mode,{point:0.02,bbox:0.04,mask:0.06,flat:0.2}}
  barrier_weight: ${by:env.action.mode,{point:0.1,bbox:0.3,mask:1.0}}  # keeps every operation in use
arch:
  total_timesteps: ${by:network.head,env.action.mode,{point:2e5,bbox:3e5,mask:4e5,flat:3e5}}
