# After jaxarc-baselines, with a flat head.
name: arc_visual_resnet
head: flat
_target_: arcbase.agents.networks.flat.CNN
stages: [32, 64, 64]
blocks: 2
dense: [256]
layer_norm: ${oc.select:agent.network_layer_norm,false}
