"""Rays, connections, and whole rows."""

from functools import reduce

import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import beams, look, only, over, paint, pick, under
from arcbase.envs.generated.primitive import MARKS, Arguments, primitive
from arcbase.envs.tasks.jax_grids import first, places


@primitive(styles=MARKS, selects=0.4)
def rays(grid: Array, a: Arguments) -> Array:
    """Cells shine in some directions: behind the other cells, or until they meet one."""
    # Bit k stands for direction k: one way, a line, a cross, an L, and the same on diagonals.
    bits = pick(a.numbers[0], 0x01, 0x01, 0x03, 0x0F, 0x05, 0x10, 0x30, 0xF0, 0xFF)
    blocking = jnp.int8(15) * (a.numbers[1] % 2 == 1)  # no colour
    lit = beams(paint(grid, (grid > 0) & ~a.cells, blocking)) % 15
    layer = reduce(under, [jnp.where(bits >> k & 1, x, 0) for k, x in enumerate(lit)])
    return under(grid, a.inked(layer))


@primitive(styles=("sparse", "sparse", "medium"), selects=0.2)
def connect(grid: Array, a: Arguments) -> Array:
    """Joins cells of one colour: in columns, in rows too, on diagonals, or every way."""
    bits, lit = pick(a.numbers[0], 0x1, 0x3, 0x3, 0xC, 0xF), beams(only(grid, a.cells))
    joins = [
        jnp.where((bits >> k & 1) & (lit[2 * k] == lit[2 * k + 1]), lit[2 * k], 0) for k in range(4)
    ]
    return under(grid, a.inked(reduce(under, joins)))


@primitive(styles=("dots", "sparse"), any_direction=False)
def mark_crossings(grid: Array, a: Arguments) -> Array:
    """Black cells that have a coloured cell in their row and another in their column."""
    crossed = a.cells.any(0) & a.cells.any(1, keepdims=True)
    return paint(grid, crossed & (grid == 0), a.ink)


@primitive(styles=(*MARKS, "medium"), selects=0.8)
def fill_rows(grid: Array, a: Arguments) -> Array:
    """Each row that has one of the cells takes its colour: all of the row, or its drawing."""
    last = jnp.where(a.cells, places(grid)[1] * 16 + grid, 0).max(1, keepdims=True) % 16
    return paint(grid, (last > 0) & pick(a.numbers[0], True, True, grid > 0), a.inked(last))


@primitive(styles=("dense", "lines", "bars"))
def mark_full_rows(grid: Array, a: Arguments) -> Array:
    """Rows with no black cell are painted, erased, or kept alone."""
    full = (grid != 0).all(1, keepdims=True)
    return pick(a.numbers[0], paint(grid, full, a.ink), only(grid, ~full), only(grid, full))


@primitive(styles=(*MARKS, "patch"), selects=0.3)
def trail(grid: Array, a: Arguments) -> Array:
    """Copies of the cells at every second or third step, straight or diagonally."""
    (rows, columns), steps = places(grid), jnp.arange(1, len(grid) // 2 + 1)[:, None, None]
    down, right = pick(a.numbers[0], (2, 0), (2, 0), (2, 2), (3, 0), (2, 1))
    copies = look(only(grid, a.cells), rows - steps * down, columns - steps * right)
    return under(grid, a.inked(first(copies, copies > 0)))


@primitive(styles=("dots", "sparse", "walks", "patch"), selects=0.3)
def project(grid: Array, a: Arguments) -> Array:
    """Each column's lowest cell is shown on the bottom row; and each row's last on the right."""
    rows, columns = places(grid)
    lowest = jnp.where(a.cells, rows * 16 + grid, 0).max(0) % 16
    last = jnp.where(a.cells, columns * 16 + grid, 0).max(1, keepdims=True) % 16
    side = last * (columns == a.width - 1) * (a.numbers[0] % 2)
    return over(over(grid, a.inked(side)), a.inked(lowest * (rows == a.height - 1)))


@primitive(styles=("medium", "dense", "walks", "blobs", "bars", "rectangles"))
def mark_first(grid: Array, a: Arguments) -> Array:
    """The top cell of each column is painted, erased, or kept alone."""
    rows, _ = places(grid)
    top = rows == jnp.where(a.cells, rows, len(grid)).min(0)
    return pick(a.numbers[0], paint(grid, top, a.ink), only(grid, ~top), only(grid, top))
