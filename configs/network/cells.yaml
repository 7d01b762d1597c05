# Convolutional, with a score for every cell and operation.
name: cells
_target_: arcbase.agents.networks.cells.CellNet
width: 48
neighbour_width: 8
depth: 1
layer_norm: ${oc.select:agent.network_layer_norm,false}
