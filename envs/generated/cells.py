"""What primitives are made of. A grid is int8[n, n]: 0 is black, and -1 is padding."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from arcbase.envs.tasks.jax_grids import DIRECTIONS, first, lines_of_sight, read
from arcbase.envs.tasks.jax_grids import places as places

COLOURS = np.arange(1, 10, dtype=np.int8)  # without black


def pick(number: Array, *options: Any) -> Array:
    """One of the options, each as likely as the others if the number is random."""
    arrays = [jnp.asarray(option) for option in options]
    index, chosen = number % len(arrays), arrays[0]
    for place, array in enumerate(arrays[1:], 1):
        chosen = jnp.where(index == place, array, chosen)
    return chosen


def paint(grid: Array, cells: ArrayLike, colour: ArrayLike) -> Array:
    """The padding stays as it is. `colour` may be a grid."""
    return jnp.where((grid >= 0) & cells, jnp.asarray(colour).astype(jnp.int8), grid)


def only(grid: Array, cells: Array) -> Array:
    return paint(grid, ~cells, 0)


def over(grid: Array, layer: Array) -> Array:
    return paint(grid, layer > 0, layer)


def under(grid: Array, layer: Array) -> Array:
    return paint(grid, (grid == 0) & (layer > 0), layer)


def require(condition: ArrayLike, grid: Array) -> Array:
    """A grid with no live area says that the rule has no one answer here, as after a tie."""
    return jnp.where(condition, grid, -1)


def look(grid: Array, rows: Array, columns: Array) -> Array:
    """The colours at those places, with black for any outside the live area."""
    return jnp.maximum(read(grid, rows, columns), 0)


def rearranged(grid: Array, rows: Array, columns: Array) -> Array:
    """Each live cell takes the colour at its entry of `rows` and `columns`."""
    return paint(grid, True, look(grid, rows, columns))


def rolled(grid: Array, height: Array, width: Array, down: ArrayLike, right: ArrayLike) -> Array:
    """Cells that leave on one side come back on the other."""
    rows, columns = places(grid)
    return rearranged(grid, (rows - down) % height, (columns - right) % width)


def beams(grid: Array) -> Array:
    """int8[8, n, n]: the colour that reaches each cell, if all shine in that direction."""
    seen = lines_of_sight(grid, np.negative(DIRECTIONS))
    return first(seen, seen > 0)


def on_border(grid: Array, height: Array, width: Array) -> Array:
    rows, columns = places(grid)
    edge = (rows == 0) | (columns == 0) | (rows == height - 1) | (columns == width - 1)
    return edge & (grid >= 0)


def colour_counts(grid: Array) -> Array:
    """i32[9], of colours 1 to 9."""
    return (grid.ravel() == COLOURS[:, None]).sum(1)


def commonest(grid: Array, rarest: ArrayLike = False) -> Array:
    """The colour, other than black, with the most cells or else the fewest; 0 if there is a tie."""
    counts = colour_counts(grid)
    scores = jnp.where(counts > 0, jnp.where(rarest, grid.size + 1 - counts, counts), 0)
    wins = (scores[:, None] > scores).sum(1) == len(COLOURS) - 1
    return jnp.where(wins, COLOURS, 0).max()
