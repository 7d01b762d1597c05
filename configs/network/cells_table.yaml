# A wider `cells` that reads every colour of every channel, and scores every cell and operation.
name: cells_table
_target_: arcbase.agents.networks.cells.CellNet
width: 48
neighbour_width: 8
depth: 1
layer_norm: ${oc.select:agent.network_layer_norm,false}
ignore_padding: true
