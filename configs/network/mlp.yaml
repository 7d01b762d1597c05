# Dense layers over a vector or a one-hot grid, with a flat head.
defaults:
  - _self_
  - /tuned/mlp: null

name: mlp
head: flat
_target_: arcbase.agents.networks.flat.MLP
dense: [256, 256]
layer_norm: ${oc.select:agent.network_layer_norm,false}
