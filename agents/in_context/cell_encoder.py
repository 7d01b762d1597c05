"""Features of each cell of an input grid. They tell colours apart, but name none except black."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.in_context.offsets import REACH, SHAPE, over_pairs
from arcbase.envs.tasks.jax_grids import size_of

_HEADS, _SAME_COLOUR_HEADS = 8, 2


class CellEncoder(nn.Module):
    """From int[G, H, W] to f32[G, H × W, width]. Each layer is a 9 × 9 depthwise convolution."""

    width: int
    depth: int

    @nn.compact
    def __call__(self, grids: Array) -> Array:
        cells, canvas = grids.reshape(len(grids), -1), grids.shape[1]
        kinds = jnp.stack([cells == 0, cells > 0, cells < 0], -1)
        near_edges = (coordinates(grids)[..., None] == np.arange(3)).reshape(*cells.shape, -1)
        x = nn.Dense(self.width)(jnp.concatenate([2.0 * kinds, near_edges], -1))
        live, same = (cells >= 0)[..., None], cells[:, None, :, None] == cells[:, None, None]
        # The last head also hears all cells of its colour, however far away.
        far = np.arange(_SAME_COLOUR_HEADS)[:, None, None] * 25 / live.sum(1).clip(1)[:, None, None]
        for layer in range(self.depth):
            normed = nn.RMSNorm()(x)
            sent = live * nn.relu(nn.Dense(self.width)(normed)) / 5
            to_all, to_same = jnp.split(sent, [2 * self.width // 3], -1)
            kernels = self.param(f"offsets_{layer}", _local, (_HEADS + _SAME_COLOUR_HEADS, *SHAPE))
            weights = over_pairs(kernels, canvas)
            received = (
                jnp.einsum("hij,gjhf->gihf", weights[:_HEADS], _split(to_all, _HEADS)),
                jnp.einsum(
                    "ghij,gjhf->gihf",
                    same * (weights[_HEADS:] + far),
                    _split(to_same, _SAME_COLOUR_HEADS),
                ),
            )
            heard = jnp.concatenate([normed, *(r.reshape(*cells.shape, -1) for r in received)], -1)
            x += nn.Dense(self.width)(nn.relu(nn.Dense(2 * self.width)(heard)))
        return nn.RMSNorm()(x)


def coordinates(grids: Array) -> Array:
    """i32[G, H × W, 4]: each cell's row and column, counted from the start and from the end."""
    places = np.indices(grids.shape[1:]).reshape(2, -1).T
    from_end = jax.vmap(size_of)(grids)[:, None] - 1 - places
    return jnp.concatenate([jnp.broadcast_to(places, from_end.shape), from_end], -1)


def _split(features: Array, heads: int) -> Array:
    return features.reshape(*features.shape[:-1], heads, -1)


def _local(key: Array, shape: tuple[int, ...]) -> Array:
    """Random weights that are larger for nearer cells."""
    squared_distance = np.square(np.indices(SHAPE) - REACH).sum(0)
    return nn.initializers.normal(3.0)(key, shape) / (1 + squared_distance / 2)
