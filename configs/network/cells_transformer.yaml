# Attention over the cells. Its cost grows with the fourth power of the canvas.
name: cells_transformer
_target_: arcbase.agents.networks.transformer.CellTransformer
num_heads: 2
head_width: 16
depth: 2
