"""Counting and ordering."""

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import (
    COLOURS,
    colour_counts,
    commonest,
    only,
    paint,
    pick,
    rearranged,
    require,
)
from arcbase.envs.generated.primitive import Arguments, primitive
from arcbase.envs.tasks.jax_grids import places


@primitive(styles=("sparse", "sparse", "dots", "walks"), selects=0.5, ends_program=True)
def count_cells(grid: Array, a: Arguments) -> Array:
    """Their number is shown in reading order, along the diagonal, or as so many full rows."""
    (rows, columns), count = places(grid), a.cells.sum()
    reading = rows * a.width + columns < count
    bar = pick(a.numbers[0], reading, reading, (rows == columns) & (rows < count), rows < count)
    most = pick(a.numbers[0], grid.size, grid.size, jnp.minimum(a.height, a.width), a.height)
    colour = jnp.where(a.uses_ink, a.ink, commonest(only(grid, a.cells)))
    return require((colour > 0) & (count <= most), paint(only(grid, bar), bar, colour))


@primitive(styles=("sparse", "medium"), min_colours=2, ends_program=True)
def histogram(grid: Array, a: Arguments) -> Array:
    """A bar for each colour, as high as it has cells, from the commonest to the rarest."""
    (rows, columns), counts = places(grid), colour_counts(grid)
    ranks = (counts[:, None] < counts).sum(1)
    tied = ((counts[:, None] == counts).sum(1) > 1) & (counts > 0)
    bars = (ranks[:, None, None] == columns) & (a.height - rows <= counts[:, None, None])
    return require(~tied.any(), paint(grid, True, (bars * COLOURS[:, None, None]).max(0)))


@primitive(styles=("dense", "full"), min_colours=2)
def row_majority(grid: Array, a: Arguments) -> Array:
    """Each row, or its drawing, takes the row's commonest colour. With a tie it stays."""
    colours = jax.vmap(commonest)(grid)[:, None]
    return paint(grid, (colours > 0) & pick(a.numbers[0], True, grid > 0), colours)


@primitive(styles=("bars", "bars", "medium"))
def mark_longest(grid: Array, a: Arguments) -> Array:
    """The columns with the most cells, or the fewest, are painted, erased, or kept alone."""
    counts = a.cells.sum(0)
    scores = jnp.where(counts > 0, pick(a.numbers[0], counts, len(grid) + 1 - counts), 0)
    best = a.cells & (scores == scores.max())
    return pick(a.numbers[1], paint(grid, best, a.ink), only(grid, ~best), only(grid, best))


@primitive(styles=("bars",), any_direction=False)
def sort_columns(grid: Array, a: Arguments) -> Array:
    """By their number of cells, up or down. Equal ones keep their order."""
    (rows, _), lines = places(grid), jnp.arange(len(grid))
    counts = a.cells.sum(0) * pick(a.numbers[0], 1, -1)
    keys = jnp.where(lines < a.width, counts, len(grid) + 1) * len(grid) + lines
    ranks = (keys[:, None] > keys).sum(1)
    return rearranged(grid, rows, ((ranks == lines[:, None]) * lines).sum(1))
