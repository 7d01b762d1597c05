"""Grid routines in JAX. A grid is int8[n, n]: 0 is black, and -1 is padding.

Generated tasks and shipped weights rest on the order of the directions and of the symmetries.
"""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

# As (down, right): the four sides, then the four corners. Opposites are neighbours in the list.
DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))
# Whether to transpose, and then to mirror top to bottom and left to right. The first does nothing.
SYMMETRIES = np.array([*itertools.product([False, True], repeat=3)])


class Box(NamedTuple):
    """All four are included."""

    top: Array
    left: Array
    bottom: Array
    right: Array

    def holds(self, rows: ArrayLike, columns: ArrayLike) -> Array:
        in_rows = (self.top <= rows) & (self.bottom >= rows)
        return in_rows & (self.left <= columns) & (self.right >= columns)


def places(grid: Array) -> tuple[Array, Array]:
    """Each cell's row and column."""
    rows, columns = jnp.indices(grid.shape)
    return rows, columns


def size_of(grid: Array) -> Array:
    """i32[2]: the live area's height and width."""
    return jnp.stack([(grid[:, 0] >= 0).sum(), (grid[0] >= 0).sum()])


def bounds(cells: Array) -> Box:
    """The box round the cells. It holds nothing if there are none."""
    rows, columns = places(cells)
    # One reduction finds all four sides.
    sides = jnp.stack([-rows, -columns, rows, columns])
    top, left, bottom, right = jnp.where(cells, sides, -len(cells)).max((1, 2))
    return Box(-top, -left, bottom, right)


def resized(grid: Array, height: ArrayLike, width: ArrayLike) -> Array:
    """With a live area of that size, whose new cells are black."""
    rows, columns = places(grid)
    return jnp.where((rows < height) & (columns < width), jnp.maximum(grid, 0), -1)


def read(grid: Array, rows: Any, columns: Any) -> Array:
    """The colours at those places, and -1 off the canvas."""
    n = len(grid)
    inside = (rows >= 0) & (rows < n) & (columns >= 0) & (columns < n)
    index = jnp.where(inside, rows * n + columns, 0)
    found = grid.ravel().at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return jnp.where(inside, found, -1)


def origins(rows: Any, columns: Any, size: Any, symmetry: Any) -> tuple[Array, Array]:
    """Where a symmetry takes those cells from, in a grid of that height and width."""
    (height, width), (transpose, top_bottom, left_right) = size, symmetry
    rows = jnp.where(top_bottom, jnp.where(transpose, width, height) - 1 - rows, rows)
    columns = jnp.where(left_right, jnp.where(transpose, height, width) - 1 - columns, columns)
    return jnp.where(transpose, columns, rows), jnp.where(transpose, rows, columns)


def inverse(symmetry: Any) -> Array:
    """The symmetry that undoes this one. After a transposition, the two mirrors change roles."""
    return jnp.where(symmetry[0], symmetry[np.array([0, 2, 1])], symmetry)


def oriented(grid: Array, height: Array, width: Array, *symmetry: Any) -> Array:
    """A grid of that size after one of the `SYMMETRIES`."""
    turned = read(grid, *origins(*places(grid), (height, width), symmetry))
    transpose = symmetry[0]
    return resized(turned, jnp.where(transpose, width, height), jnp.where(transpose, height, width))


def fallen(grid: Array, cells: Array) -> Array:
    """Those coloured cells fall, until they rest on the bottom or on another coloured cell."""

    def upwards(gaps: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        """Counts the black cells in each column since the last cell that stays."""
        colours, falls = row
        gaps = jnp.where(falls, gaps, (gaps + 1) * (colours == 0))
        return gaps, gaps

    # A sort is shorter to write, but with one the generator takes 2.5 times as long on a CPU.
    _, gaps = jax.lax.scan(upwards, jnp.zeros(grid.shape[1], int), (grid, cells), reverse=True)
    rows, columns = places(grid)
    return jnp.where(cells, 0, grid).at[rows + gaps * cells, columns].max(grid)


def neighbours(values: Array, count: int = 4, outside: Any = 0) -> list[Array]:
    """For the first `count` directions, the value that a step that way brings to each cell."""
    n, padded = len(values), jnp.pad(values, 1, constant_values=outside)
    return [padded[1 - d : n + 1 - d, 1 - r : n + 1 - r] for d, r in DIRECTIONS[:count]]


def lines_of_sight(grid: Array, directions: Any) -> Array:
    """[distance, direction, n, n]: what lies ahead of each cell, the nearest first."""
    rows, columns = places(grid)
    down, right = np.array(directions).T[..., None, None]
    steps = jnp.arange(1, max(len(grid), 2))[:, None, None, None]
    return read(grid, rows + steps * down, columns + steps * right)


def first(seen: Array, wanted: Array) -> Array:
    """Along the leading axis, the first colour that is wanted; black if none is."""
    nearness = jnp.arange(len(seen), 0, -1).reshape(-1, *(1,) * (seen.ndim - 1))
    # The first one has the most in the bits above the colour's four.
    return (jnp.where(wanted, nearness * 16 + seen, 0).max(0) & 15).astype(seen.dtype)


def until_settled(function: Callable[[Array], Array], start: Array) -> Array:
    """Applies the function until that changes nothing."""

    def again(loop: tuple[Array, Array]) -> tuple[Array, Array]:
        new = function(loop[0])
        return new, (new != loop[0]).any()

    return jax.lax.while_loop(lambda loop: loop[1], again, (start, jnp.bool_(True)))[0]


def spread(values: Array, regions: Array) -> Array:
    """Each cell gets the largest value in its 4-connected region of equal `regions`.

    With a different number in each cell this labels the regions, and with a few seeds it floods.
    """
    joined = [other == regions for other in neighbours(regions, outside=-2)]

    def step(old: Array) -> Array:
        new = old
        for join, other in zip(joined, neighbours(old), strict=True):
            new = jnp.maximum(new, jnp.where(join, other, 0))
        return new

    return until_settled(step, values)
