# Dense layers over a vector or a one-hot grid, with a flat head.
name: mlp
head: flat
_target_: arcbase.agents.networks.flat.MLP
dense: ${by:env.name,{other:[64,64],jumanji:[128,128],ant:[128,128],arc:[256,256]}}
layer_norm: ${by:agent.name,env.name,{other:false,dqn:true,pqn:true,ant:true}}
