# Dense layers over the one-hot observation, with a flat head.
name: mlp
head: flat
_target_: arcbase.agents.networks.flat.MLP
dense: [256, 256]
layer_norm: ${by:agent.name,{ppo:false,dqn:true,pqn:true}}
