# After jaxarc-baselines, with a flat head.
name: arc_shallow_cnn
head: flat
_target_: arcbase.agents.networks.flat.CNN
stages: [32, 32]
blocks: 0
dense: [128, 128]
layer_norm: ${oc.select:agent.network_layer_norm,false}
