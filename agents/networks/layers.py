"""Layers that the torsos share."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS

COLOURS = np.arange(-1, NUM_COLOURS, dtype=np.int8)  # with that of the padding


def is_grid(observation: Any) -> bool:
    return getattr(observation, "ndim", None) == 4


def check_is_grid(observation: Any) -> None:
    if not is_grid(observation):
        raise InputError(
            "This network reads ARC grids as env=arc shows them. Outside ARC use network=mlp, "
            "and on whole tasks leave network at its default."
        )


def cell_features(observation: Array) -> Array:
    """int[B, H, W, C] to f32[B, H, W, 12 C - 1], all 0 or 1.

    For each channel: a one-hot of the ten colours and padding, which are categories and never
    magnitudes; and whether it differs from the working grid, channel 0.
    """
    check_is_grid(observation)
    pick = np.eye(observation.shape[-1], dtype=np.float32)
    # A product spreads the channels over one long axis, so that the comparison is vectorised.
    # `jax.nn.one_hot` compares eleven at a time, and takes longer than the layer that follows.
    projection = np.hstack([pick.repeat(len(COLOURS), 1), pick[:, 1:] - pick[:, :1]])
    one_hot = np.tile(COLOURS, len(pick))
    wanted = np.pad(one_hot, (0, len(pick) - 1))
    equal = observation.astype(jnp.float32) @ projection == wanted
    return (equal ^ (np.arange(len(wanted)) >= len(one_hot))).astype(jnp.float32)


def live_cells(observation: Array, ignore_padding: bool) -> Array:
    """bool[B, H, W, 1]: the cells that a torso may pass on to others."""
    return (observation[..., :1] >= 0) | (not ignore_padding)


class Conv3x3(nn.Module):
    """`nn.Conv(features, (3, 3))` as one matrix product, which a CPU runs far faster in `scan`."""

    features: int
    kernel_init: nn.initializers.Initializer = nn.linear.default_kernel_init

    @nn.compact
    def __call__(self, x: Array) -> Array:
        _, height, width, _ = x.shape
        padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        shifted = [padded[:, r : r + height, c : c + width] for r in range(3) for c in range(3)]
        return nn.Dense(self.features, kernel_init=self.kernel_init)(jnp.concatenate(shifted, -1))


def maybe_normalise(x: Array, layer_norm: bool) -> Array:
    return nn.LayerNorm()(x) if layer_norm else x


def largest(x: Array, axis: int, keepdims: bool = False) -> Array:
    """`x.max`, for where a gradient passes through it.

    That gradient looks for the entries that equal the maximum. If XLA computes `x` a second time
    for it, and rounds differently, there are none and the gradient is 0 / 0.
    """
    return lax.optimization_barrier(x).max(axis, keepdims=keepdims)
