"""The hand-made features of an input grid, with the sizes that its output may have."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.painting import COLOURS
from arcbase.envs.tasks.jax_grids import size_of
from arcbase.solvers.painters.colourings import box_of, colourings, regions
from arcbase.solvers.painters.facts import colour_facts, facts


class Features(NamedTuple):
    """What a painter does not read is never computed."""

    channels: Array  # int[B, H, W, C]: the input, then any other demonstrations
    colourings: Array  # int8[B, H, W, S]: colours that a cell could take; the last ten are constant
    facts: Array  # bool[B, H, W, F]
    conditions: Array  # bool[B, H, W, K]: the facts, and what is true of colours and colourings
    sizes: Array  # i32[B, 2, R]: heights and widths that the output could have, simplest first
    task: Array | None = None  # f32[B, V], a learned vector
    live: Array | None = None  # bool[B, H, W], the cells that a painter may pass on; None for all


def hand_made_features(channels: Array, test_canvas: int | None = None) -> Features:
    """With `test_canvas`, sizes go up to that, and a drawing's features ignore the canvas."""
    grids, canvas = channels[..., 0].astype(jnp.int32), test_canvas or channels.shape[1]
    live = grids >= 0 if test_canvas else None
    return Features(channels, *jax.vmap(_of_one)(grids, live), sizes(grids, canvas), live=live)


def _of_one(grid: Array, live: Array | None) -> tuple[Array, Array, Array]:
    region = regions(grid, live)
    # Kept apart from their uses, into each of which XLA would otherwise copy all this work.
    moved, plain = jax.lax.optimization_barrier((colourings(grid, region), facts(grid, region)))
    by_colour = colour_facts(grid).reshape(*grid.shape, -1)
    conditions = jnp.concatenate([plain, moved > 0, moved == grid[..., None], by_colour], -1)
    constants = jnp.broadcast_to(COLOURS, (*grid.shape, len(COLOURS)))
    every_colouring = jnp.concatenate([moved, constants], -1).astype(jnp.int8)
    return every_colouring, plain, conditions


@partial(jax.jit, static_argnums=1)
@partial(jax.vmap, in_axes=(0, None))
def sizes(grid: Array, canvas: int) -> Array:
    """`Features.sizes`, of a batch of grids."""
    size, (start, stop) = size_of(grid), box_of(grid > 0)
    scaled = size * 2, size * 3, size // 2, size // 3, size * size
    drawn = stop - start, (stop - start) * 2
    counts = (grid > 0).sum(), (grid[..., None] == COLOURS[1:]).any((0, 1)).sum()
    options = size, size[::-1], *scaled, *drawn, *counts
    fixed = jnp.broadcast_to(np.arange(1, canvas + 1), (2, canvas))
    found = jnp.stack([jnp.broadcast_to(option, 2) for option in options], -1)
    return jnp.concatenate([found, fixed], -1).clip(1, canvas)
