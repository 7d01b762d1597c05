"""The subsets of a grid's coloured cells that a primitive may be confined to."""

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import commonest, on_border, pick
from arcbase.envs.tasks.jax_grids import spread

SELECTIONS = (
    *("all", "colour", "other_colours", "commonest", "rarest"),
    *("largest", "smallest", "touching_border", "off_border", "single", "not_single"),
)
ALL, COLOUR, OTHER_COLOURS, COMMONEST, RAREST, LARGEST = range(6)


def select(kind: Array, grid: Array, height: Array, width: Array, colour: Array) -> Array:
    """bool[n, n]. An object is a 4-connected region of one colour."""

    def by_colour() -> Array:
        return pick(kind, True, grid == colour, grid != colour)

    def by_count() -> Array:
        return grid == commonest(grid, rarest=kind == RAREST)

    def by_object() -> Array:
        # An object is labelled by its last cell, and cells on the border count as later than any.
        numbers = jnp.arange(grid.size, dtype=jnp.int16).reshape(grid.shape)
        numbers += on_border(grid, height, width) * jnp.int16(grid.size)
        labels = spread(jnp.where(grid > 0, numbers, 0), grid)
        areas = jnp.zeros(2 * grid.size, jnp.int16).at[labels].add(grid > 0)[labels]
        largest, smallest = jnp.where(grid > 0, jnp.stack([areas, -areas]), -grid.size).max((1, 2))
        touching = labels >= grid.size
        options = areas == largest, areas == -smallest, touching, ~touching, areas == 1, areas > 1
        return pick(kind - LARGEST, *options)

    group = (kind >= COMMONEST).astype(jnp.int32) + (kind >= LARGEST)
    return (grid > 0) & jax.lax.switch(group, (by_colour, by_count, by_object))
