"""Colourings: grids that a cell may take its colour from. Functions take one grid, int[H, W]."""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.tasks import jax_grids
from arcbase.envs.tasks.jax_grids import (
    SYMMETRIES,
    bounds,
    fallen,
    first,
    inverse,
    size_of,
)
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS

SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))
DIRECTIONS = (*SIDES, (-1, -1), (-1, 1), (1, -1), (1, 1))


def box_of(cells: Array) -> Array:
    """i32[2, 2]: the top left of the cells' box, and one past its bottom right; or the canvas's."""
    top, left, bottom, right = bounds(cells)
    whole = np.array([[0, 0], cells.shape])
    return jnp.where(bottom < 0, whole, jnp.array([[top, left], [bottom + 1, right + 1]]))


def coordinates(n: int) -> np.ndarray:
    """int[H, W, 2]: each cell's row and column."""
    return np.moveaxis(np.indices((n, n)), 0, -1)


def regions(grid: Array, live: Array | None = None) -> Array:
    """bool[H, W, H * W]: the cells connected to each through its colour; none if it is not live."""
    labels = jax_grids.spread(jnp.arange(grid.size).reshape(grid.shape), grid)
    return (labels if live is None else jnp.where(live, labels, -1))[..., None] == labels.ravel()


def colourings(grid: Array, region: Array) -> Array:
    """[H, W, S]: grids made from this one by simple means, the grid itself first."""
    seen = jax_grids.lines_of_sight(grid, DIRECTIONS)
    rays = first(seen, seen > 0), first(seen, (seen > 0) & (seen != grid))[:4]
    moved = jax_grids.read(grid, *jnp.moveaxis(_moves(grid), -1, 0))
    parts = moved, *rays, _fallen(grid), _by_count(grid, region)
    return jnp.moveaxis(jnp.concatenate(parts).clip(0), 0, -1)


def _moves(grid: Array) -> Array:
    """[..., H, W, 2]: for each way of moving the cells, where every cell's colour comes from."""
    here, size = coordinates(len(grid)), size_of(grid)
    start, stop = box_of(grid > 0)
    steps = np.array([s for s in itertools.product(range(-2, 3), repeat=2) if any(s)])
    straight = np.multiply.outer([1, 2, 3], SIDES).reshape(-1, 2)

    def per_axis(*options: Array | np.ndarray) -> Array:
        """Rows by any of the options, and columns by any."""
        stacked = jnp.stack([jnp.broadcast_to(option, here.shape) for option in options])
        mixed = jnp.where(np.array([True, False]), stacked[:, None], stacked)
        return mixed.reshape(-1, *here.shape)[1:]

    def along(option: Array) -> Array:
        return per_axis(here, option)

    slack, tile = size - (stop - start), here % size
    return jnp.concatenate(
        [
            _reoriented(here, size),
            start + _reoriented(here - start, stop - start)[1:],  # the drawing, turned in place
            per_axis(here, here + start, here + start - slack // 2, here + start - slack),
            here + steps[:, None, None],
            (here + straight[:, None, None]) % size,
            per_axis(here, 0 * size, size // 2, size - 1),  # from an edge, a corner or the middle
            jnp.stack([here // 2, here // 3, here * 2, here % 2, here % 3, tile]),
            jnp.where(here // size % 2, size - 1 - tile, tile)[None],
            # Mirrored in the drawing's first or last line, or just outside it.
            *(
                along(edge - here)
                for edge in (2 * start - 1, 2 * start, 2 * stop - 2, 2 * stop - 1)
            ),
            along(start + (here - start) % (stop - start)),
        ]
    )


def _reoriented(where: Any, size: Array) -> Array:
    """[8, H, W, 2]: the origins of `symmetries`, in a box of that size."""
    origins = partial(jax_grids.origins, where[..., 0], where[..., 1], size)
    return jnp.stack(jax.vmap(origins)(jax.vmap(inverse)(SYMMETRIES)), -1)


def _fallen(grid: Array) -> Array:
    """[4, H, W]: after the coloured cells have fallen up, down, left and right."""

    def up_and_down(grid: Array) -> Array:
        up, down = (fallen(each, each > 0) for each in (grid[::-1], grid))
        return jnp.stack([up[::-1], down])

    return jnp.concatenate([up_and_down(grid), up_and_down(grid.T).mT])


def _by_count(grid: Array, region: Array) -> Array:
    """[..., H, W]: the colours that win a count of one kind or another, leaving out black."""
    colours = np.arange(NUM_COLOURS)
    cells = (grid[..., None] == colours) & (colours > 0)
    counts = cells.sum((0, 1))
    near = (jnp.stack(jax_grids.neighbours(grid, 8))[..., None] == colours).sum(0) * (colours > 0)
    area = region.sum(-1, keepdims=True)
    bordering = region.astype(float) @ near.reshape(grid.size, -1)
    tallies = (
        counts,
        counts * (colours != counts.argmax()),
        (grid.size + 1 - counts) * (counts > 0),
        counts * ~cells,  # other than the cell's own
        cells.sum(0, keepdims=True),
        cells.sum(1, keepdims=True),
        near,
        bordering * ~cells,
        (cells * area).max((0, 1)),
        (cells * (grid.size + 1 - area)).max((0, 1)),
    )
    return jnp.stack([jnp.broadcast_to(tally.argmax(-1), grid.shape) for tally in tallies])
