"""Convolutional torsos that keep a vector per cell, so their size does not depend on the canvas."""

import flax.linen as nn
from jax import Array
from pydantic import NonNegativeInt, PositiveInt

from arcbase.agents.networks.layers import Conv3x3, cell_features, maybe_normalise


class CellNet(nn.Module):
    """The default: a layer sees its own cell in full, and its neighbours through a bottleneck."""

    width: PositiveInt
    neighbour_width: PositiveInt
    depth: NonNegativeInt
    layer_norm: bool

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = nn.relu(
            maybe_normalise(nn.Dense(self.width)(cell_features(observation)), self.layer_norm)
        )
        for _ in range(self.depth):
            neighbours = Conv3x3(self.width)(nn.Dense(self.neighbour_width)(x))
            x = nn.relu(maybe_normalise(nn.Dense(self.width)(x) + neighbours, self.layer_norm))
        return x


class CellResNet(nn.Module):
    """Residual blocks that also see the mean of the cell's row, column and grid."""

    width: PositiveInt
    neighbour_width: PositiveInt
    depth: NonNegativeInt

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = nn.Dense(self.width)(cell_features(observation))
        for _ in range(self.depth):
            narrow = nn.relu(nn.Dense(self.neighbour_width)(nn.LayerNorm()(x)))
            x += Conv3x3(self.width)(narrow)
            for axes in (1, 2, (1, 2)):
                x += nn.Dense(self.width, use_bias=False)(narrow.mean(axes, keepdims=True))
        return nn.relu(nn.LayerNorm()(x))
