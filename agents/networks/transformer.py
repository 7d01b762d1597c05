"""A small pre-norm transformer in which every cell is a token."""

import flax.linen as nn
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.networks.layers import cell_features
from arcbase.envs.arc.task_files import MAX_SIDE


class CellTransformer(nn.Module):
    num_heads: PositiveInt
    head_width: PositiveInt
    depth: PositiveInt

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        cells = cell_features(observation)
        batch, rows, columns, _ = cells.shape
        width = self.num_heads * self.head_width
        # Sized for the largest canvas, so that the parameters fit any other.
        places = self.param("places", nn.initializers.normal(0.3), (2, MAX_SIDE, width))
        x = nn.Dense(width)(cells) + places[0, :rows, None] + places[1, :columns]
        x = x.reshape(batch, rows * columns, width)
        for _ in range(self.depth):
            x += nn.MultiHeadDotProductAttention(self.num_heads)(nn.LayerNorm()(x))
            x += nn.Dense(width)(nn.relu(nn.Dense(2 * width)(nn.LayerNorm()(x))))
        return nn.LayerNorm()(x).reshape(batch, rows, columns, width)
