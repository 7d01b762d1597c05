# After jaxarc-baselines, with a flat head.
name: arc_deep_cnn
head: flat
_target_: arcbase.agents.networks.flat.CNN
stages: [32, 64, 64, 64]
blocks: 0
dense: [256, 256]
layer_norm: ${oc.select:agent.network_layer_norm,false}
