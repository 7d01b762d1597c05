# Attention over the cells. Its cost grows with the square of the live area.
name: cells_transformer
_target_: arcbase.agents.networks.transformer.CellTransformer
num_heads: 2
head_width: 16
depth: 2
ignore_padding: true
autoregressive: true
