"""A small pre-norm transformer in which every cell is a token."""

import flax.linen as nn
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.networks.layers import cell_features, live_cells
from arcbase.envs.tasks.files import MAX_SIDE


class CellTransformer(nn.Module):
    num_heads: PositiveInt
    head_width: PositiveInt
    depth: PositiveInt
    ignore_padding: bool = False
    autoregressive: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        cells = cell_features(observation)
        batch, rows, columns, _ = cells.shape
        width = self.num_heads * self.head_width
        # Sized for the largest canvas, so that the parameters fit any other.
        places = self.param("places", nn.initializers.normal(0.3), (2, MAX_SIDE, width))
        x = nn.Dense(width)(cells) + places[0, :rows, None] + places[1, :columns]
        x = x.reshape(batch, rows * columns, width)
        live = live_cells(observation, self.ignore_padding).reshape(batch, 1, 1, -1)
        for _ in range(self.depth):
            x += nn.MultiHeadDotProductAttention(self.num_heads)(nn.LayerNorm()(x), mask=live)
            x += nn.Dense(width)(nn.relu(nn.Dense(2 * width)(nn.LayerNorm()(x))))
        return nn.LayerNorm()(x).reshape(batch, rows, columns, width)
