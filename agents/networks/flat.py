"""Torsos that end in one vector: an MLP, and the three networks of jaxarc-baselines."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.networks.layers import Conv3x3, cell_features, is_grid, maybe_normalise

# Flax's default halves the signal at each SiLU, so little of it reaches a deep network's head.
_HE = nn.initializers.he_normal()


def _dense_layers(x: Array, widths: tuple[int, ...], layer_norm: bool) -> Array:
    x = x.reshape(len(x), -1)
    for width in widths:
        x = nn.silu(maybe_normalise(nn.Dense(width, kernel_init=_HE)(x), layer_norm))
    return x


class MLP(nn.Module):
    dense: tuple[PositiveInt, ...]
    layer_norm: bool

    @nn.compact
    def __call__(self, observation: Any) -> Array:
        parts = (
            [cell_features(observation)] if is_grid(observation) else jax.tree.leaves(observation)
        )
        x = jnp.hstack([part.reshape(len(part), -1) for part in parts])
        return _dense_layers(x, self.dense, self.layer_norm)


class CNN(nn.Module):
    """Stages of one 3 × 3 convolution and `blocks` residual blocks each, then dense layers."""

    stages: tuple[PositiveInt, ...]
    blocks: int
    dense: tuple[PositiveInt, ...]
    layer_norm: bool
    raw_colours: bool = False  # as magnitudes, in place of one-hot

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        x = cell_features(observation)
        x = observation.astype(jnp.float32) if self.raw_colours else x
        for width in self.stages:
            x = maybe_normalise(Conv3x3(width, _HE)(x), self.layer_norm)
            for _ in range(self.blocks):
                x += Conv3x3(width)(nn.silu(Conv3x3(width)(nn.silu(x))))
            x = nn.silu(x)
        return _dense_layers(x, self.dense, self.layer_norm)


class SeparateCNNs(CNN):
    """One CNN for the policy and another for the value."""

    @nn.compact
    def __call__(self, observation: Array) -> Any:
        shape = self.stages, self.blocks, self.dense, self.layer_norm, self.raw_colours
        return CNN(*shape, name="actor")(observation), CNN(*shape, name="critic")(observation)
