"""Layers on f32[F, H, W, B], for torsos with few features.

With the features last, XLA's loops and products are only as long as they are, and a CPU takes two
or three times as long. The parameters are those of the usual layers of the same names.
"""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.networks.layers import COLOURS, check_is_grid
from arcbase.envs.arc.boards import settle


def swap(x: Array) -> Array:
    """Between [B, H, W, F] and [F, H, W, B]. XLA drops two in a row."""
    return x.swapaxes(0, 3)


def cell_features(observation: Array, one_hot_channels: int | None = None) -> Array:
    """Those of `layers.cell_features`, with a one-hot for only the first so many channels."""
    check_is_grid(observation)
    cells = settle(swap(observation).reshape(observation.shape[-1], -1))
    parts = cells[:one_hot_channels, None] == COLOURS[:, None], cells[1:] != cells[0]
    features = settle([jnp.float32(x).reshape(-1, cells.shape[1]) for x in parts])
    return jnp.concatenate(features).reshape(-1, *swap(observation).shape[1:])


def layer_norm(x: Array) -> Array:
    return nn.LayerNorm(reduction_axes=0, feature_axes=0)(x.reshape(len(x), -1)).reshape(x.shape)


class Dense(nn.Module):
    features: int
    use_bias: bool = True
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init

    @nn.compact
    def __call__(self, x: Array) -> Array:
        y = self.param("kernel", self.kernel_init, (len(x), self.features)).T @ x.reshape(
            len(x), -1
        )
        if self.use_bias:
            y += self.param("bias", nn.initializers.zeros, (self.features,))[:, None]
        return y.reshape(-1, *x.shape[1:])


class Conv3x3(nn.Module):
    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        _, height, width, batch = x.shape
        rows = jnp.pad(x.reshape(len(x), height, -1), ((0, 0), (1, 1), (batch, batch)))
        shifted = [
            rows[:, r : r + height, c * batch : (c + width) * batch] for r, c in np.ndindex(3, 3)
        ]
        return Dense(self.features)(jnp.concatenate(shifted)).reshape(-1, height, width, batch)
