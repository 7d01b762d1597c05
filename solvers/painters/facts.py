"""Yes-or-no facts about each cell of one grid, int[H, W]."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.tasks.jax_grids import first, lines_of_sight, size_of
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS
from arcbase.solvers.painters.colourings import DIRECTIONS, box_of, coordinates


def facts(grid: Array, region: Array) -> Array:
    """bool[H, W, F]: on a cell's place, neighbours and region. None names a colour but black."""
    here, size, coloured = coordinates(len(grid)), size_of(grid), grid > 0
    (row, column), back = np.moveaxis(here, -1, 0), size - 1 - here
    start, stop = box_of(coloured)
    ahead = lines_of_sight(grid, DIRECTIONS)
    near, seen = ahead[0], first(ahead, ahead > 0)
    area = region.sum(-1)
    kin = (grid[..., None] == grid.ravel()).sum(-1) * (area > 0)
    ring = jnp.minimum(here, back).min(-1)

    def at_least(count: Array, most: int) -> Array:
        return count[..., None] > np.arange(most)

    def stacked(*each: Array | np.ndarray) -> Array:
        return jnp.stack([jnp.broadcast_to(one, grid.shape) for one in each], -1)

    parts = (
        *(at_least(x, 2) for x in (row, column, back[..., 0], back[..., 1], ring)),
        here % 2 == 0,
        here == back,
        stacked((row + column) % 2 == 0, row == column, row > column),
        stacked(row == back[..., 1], row > back[..., 1]),
        *(here >= start, here > start, here < stop, here < stop - 1),
        stacked(((here >= start) & (here < stop)).all(-1), coloured),
        stacked(row * size[1] + column < coloured.sum()),
        *(at_least(x.sum(0), 4) for x in (near[:4] > 0, near[4:] > 0, near[:4] == grid)),
        *(at_least(x.sum(0), 8) for x in (near > 0, near == grid)),
        stacked(
            *((seen[a] > 0) & (seen[a] == seen[b]) for a, b in ((0, 1), (2, 3), (4, 7), (5, 6)))
        ),
        *(at_least(x.sum(0), 4) for x in (seen[:4] > 0, seen[4:] > 0)),
        at_least(coloured.sum(0, keepdims=True), 5),
        at_least(coloured.sum(1, keepdims=True), 5),
        at_least(area, 5),
        at_least(kin, 4),
        *(at_least((ahead[:, side] > 0).sum(0), 3)[..., 1:] for side in range(4)),
        stacked(area == kin, area % 2 == 0, coloured.sum() % 2 == 0),
        stacked(
            area == (area * coloured).max(), area == jnp.where(coloured, area, grid.size).min()
        ),
        stacked((region & (ring == 0).ravel()).any(-1)),
    )
    return jnp.concatenate([jnp.broadcast_to(x, (*grid.shape, x.shape[-1])) for x in parts], -1)


def colour_facts(grid: Array) -> Array:
    """bool[H, W, 10, F]: whether the cell's neighbours and lines of sight have each colour."""
    colours = np.arange(NUM_COLOURS)
    own = grid[..., None] == colours
    ahead = lines_of_sight(grid, DIRECTIONS)
    near, seen = (x[..., None] == colours for x in (ahead[0], first(ahead, ahead > 0)))
    row, column = own.any(1, keepdims=True), own.any(0, keepdims=True)
    each = own, near[:4].any(0), near.any(0), seen[4:].any(0), row, column, row | column
    return jnp.stack([jnp.broadcast_to(x, own.shape) for x in (*each, own.any((0, 1)))], -1)
