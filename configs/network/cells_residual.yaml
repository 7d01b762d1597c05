# Deeper than the default, and sees along rows and columns.
name: cells_residual
_target_: arcbase.agents.networks.cells.CellResNet
width: 48
neighbour_width: 12
depth: 2
ignore_padding: true
autoregressive: true
