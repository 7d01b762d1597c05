"""Layers that the torsos share."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.arc.grids import NUM_COLOURS


def one_hot_colours(observation: Array) -> Array:
    """int[B, H, W, C] to f32[B, H, W, 11 C]: ten colours and the padding are all categories."""
    hot = observation[..., None] == np.arange(-1, NUM_COLOURS, dtype=np.int8)
    return hot.reshape(*observation.shape[:-1], -1).astype(jnp.float32)


class CellEmbedding(nn.Module):
    """Each cell's colours, and where the other channels differ from the working grid."""

    width: int

    @nn.compact
    def __call__(self, observation: Array) -> Array:
        differs = jnp.where(observation == observation[..., :1], -1.0, 1.0)
        return nn.Dense(self.width)(one_hot_colours(observation)) + nn.Dense(
            self.width, use_bias=False
        )(differs)


class Conv3x3(nn.Module):
    """`nn.Conv(features, (3, 3))` as one matrix product: inside `scan`, many times faster on CPU."""

    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        _, height, width, _ = x.shape
        padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        shifted = [padded[:, r : r + height, c : c + width] for r in range(3) for c in range(3)]
        return nn.Dense(self.features)(jnp.concatenate(shifted, -1))


def maybe_normalise(x: Array, layer_norm: bool) -> Array:
    return nn.LayerNorm()(x) if layer_norm else x
