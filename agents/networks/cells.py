"""Convolutional torsos that keep a vector per cell, so their size does not depend on the canvas."""

import flax.linen as nn
from jax import Array
from pydantic import NonNegativeInt, PositiveInt

from arcbase.agents.networks.layers import Conv3x3, cell_features, live_cells, maybe_normalise


class CellNet(nn.Module):
    """The default: a layer sees its own cell in full, and its neighbours through a bottleneck."""

    width: PositiveInt
    neighbour_width: PositiveInt
    depth: NonNegativeInt
    layer_norm: bool
    one_hot_channels: PositiveInt | None = None
    ignore_padding: bool = False
    autoregressive: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = nn.Dense(self.width)(cell_features(observation, self.one_hot_channels))
        x, live = (
            nn.relu(maybe_normalise(x, self.layer_norm)),
            live_cells(observation, self.ignore_padding),
        )
        for _ in range(self.depth):
            neighbours = Conv3x3(self.width)(live * nn.Dense(self.neighbour_width)(x))
            x = nn.relu(maybe_normalise(nn.Dense(self.width)(x) + neighbours, self.layer_norm))
        return x


class CellResNet(nn.Module):
    """Residual blocks that also see the mean of the cell's row, column and grid."""

    width: PositiveInt
    neighbour_width: PositiveInt
    depth: NonNegativeInt
    ignore_padding: bool = False
    autoregressive: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = nn.Dense(self.width)(cell_features(observation))
        live = live_cells(observation, self.ignore_padding)
        for _ in range(self.depth):
            narrow = live * nn.relu(nn.Dense(self.neighbour_width)(nn.LayerNorm()(x)))
            x += Conv3x3(self.width)(narrow)
            for axes in (1, 2, (1, 2)):
                count = live.sum(axes, keepdims=True).clip(1)
                x += nn.Dense(self.width, use_bias=False)(narrow.sum(axes, keepdims=True) / count)
        return nn.relu(nn.LayerNorm()(x))
