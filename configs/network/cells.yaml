# Convolutional, with a vector per cell.
defaults:
  - _self_
  - /tuned/cells: null

name: cells
_target_: arcbase.agents.networks.cells.CellNet
width: 16
neighbour_width: 4
depth: 1
layer_norm: ${oc.select:agent.network_layer_norm,false}
one_hot_channels: 2   # Of later channels it sees only where they differ from the grid; null: all.
ignore_padding: true  # The canvas then changes no output, and costs little.
autoregressive: true  # a cell and then an operation; false: a score for every pair of them
