"""Convolutional torsos that keep a vector per cell, so their size does not depend on the canvas."""

import flax.linen as nn
from jax import Array
from pydantic import NonNegativeInt, PositiveInt

from arcbase.agents.networks.features_first import Conv3x3, Dense, cell_features, layer_norm, swap
from arcbase.agents.networks.layers import live_cells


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
        def activate(x: Array) -> Array:
            return nn.relu(layer_norm(x) if self.layer_norm else x)

        x = activate(Dense(self.width)(cell_features(observation, self.one_hot_channels)))
        live = swap(live_cells(observation, self.ignore_padding))
        for _ in range(self.depth):
            neighbours = Conv3x3(self.width)(live * Dense(self.neighbour_width)(x))
            x = activate(Dense(self.width)(x) + neighbours)
        return swap(x)


class CellResNet(nn.Module):
    """Residual blocks that also see the mean of the cell's row, column and grid."""

    width: PositiveInt
    neighbour_width: PositiveInt
    depth: NonNegativeInt
    ignore_padding: bool = False
    autoregressive: bool = False

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = Dense(self.width)(cell_features(observation))
        live = swap(live_cells(observation, self.ignore_padding))
        for _ in range(self.depth):
            narrow = live * nn.relu(Dense(self.neighbour_width)(layer_norm(x)))
            x += Conv3x3(self.width)(narrow)
            for axes in (1, 2, (1, 2)):
                count = live.sum(axes, keepdims=True).clip(1)
                x += Dense(self.width, use_bias=False)(narrow.sum(axes, keepdims=True) / count)
        return swap(nn.relu(layer_norm(x)))
