"""Changing colours in place."""

import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import commonest, look, on_border, only, paint, pick, require
from arcbase.envs.generated.primitive import ANY_STYLE, Arguments, primitive
from arcbase.envs.tasks.jax_grids import places

_FILLED = ("medium", "dense", "full")


@primitive(selects=0.9, any_direction=False)
def paint_cells(grid: Array, a: Arguments) -> Array:
    return paint(grid, a.cells, a.ink)


@primitive(selects=1.0, any_direction=False)
def keep_cells(grid: Array, a: Arguments) -> Array:
    """In their own colours or in ink."""
    return a.inked(only(grid, a.cells))


@primitive(selects=1.0, any_direction=False)
def erase_cells(grid: Array, a: Arguments) -> Array:
    return only(grid, ~a.cells)


@primitive(styles=(*ANY_STYLE, "full"), palette="fixed", min_colours=2, any_direction=False)
def map_colours(grid: Array, a: Arguments) -> Array:
    """Two colours change places, or the first becomes the second and the second ink."""
    second = pick(a.numbers[0], a.colour, a.ink)
    return paint(paint(grid, grid == a.colour, a.other), grid == a.other, second)


@primitive(min_colours=2, any_direction=False)
def swap_commonest_and_rarest(grid: Array, a: Arguments) -> Array:
    most, least = commonest(grid), commonest(grid, rarest=True)
    swapped = paint(paint(grid, grid == most, least), grid == least, most)
    return require((most > 0) & (least > 0), swapped)


@primitive(styles=(*ANY_STYLE, "symmetric", "frames"), any_direction=False)
def fill_background(grid: Array, a: Arguments) -> Array:
    """Black becomes ink or the commonest colour. The drawing stays, or becomes black."""
    colour = a.inked(commonest(grid))
    return require(
        colour > 0, paint(pick(a.numbers[0], grid, only(grid, grid == 0)), grid == 0, colour)
    )


@primitive(styles=(*_FILLED, "blobs"), min_colours=2, ends_program=True, any_direction=False)
def paint_by_count(grid: Array, a: Arguments) -> Array:
    """The commonest or the rarest colour takes over the grid, the drawing, or the centre alone."""
    (rows, columns), colour = places(grid), commonest(grid, pick(a.numbers[0], False, False, True))
    centre = (rows == a.height // 2) & (columns == a.width // 2)
    cells = pick(a.numbers[1], True, True, grid > 0, grid > 0, centre)
    return require(colour > 0, paint(only(grid, cells), cells, colour))


@primitive(styles=_FILLED, min_colours=3)
def paint_from_key(grid: Array, a: Arguments) -> Array:
    """The drawing takes the colour of the corner, of the centre, or of its column's first cell."""
    (_, columns), number = places(grid), a.numbers[0]
    key = look(grid, pick(number, 0, a.height // 2, 0), pick(number, 0, a.width // 2, columns))
    return paint(grid, (grid > 0) & (key > 0), key)


@primitive(styles=_FILLED)
def keep_region(grid: Array, a: Arguments) -> Array:
    return only(grid, _region(grid, a))


@primitive()
def paint_region(grid: Array, a: Arguments) -> Array:
    """All of it, its drawing or its background, with ink or the commonest colour."""
    cells = _region(grid, a) & pick(a.numbers[2], True, grid > 0, grid == 0)
    colour = a.inked(commonest(grid))
    return require(colour > 0, paint(grid, cells, colour))


@primitive(styles=("medium", "dense"), ends_program=True)
def combine_halves(grid: Array, a: Arguments) -> Array:
    """The top half and the bottom one, by and, or, exclusive or, or difference. It ends on top."""
    (rows, columns), half = places(grid), a.height // 2
    lower = look(grid, rows + a.height - half, columns)
    first, second = grid > 0, lower > 0
    kept = pick(a.numbers[0], first & second, first | second, first ^ second, first & ~second)
    return a.inked(only(paint(grid, ~first, lower), kept & (rows < half)))


def _region(grid: Array, a: Arguments) -> Array:
    """A pattern that is the same in every pair, or its complement."""
    rows, columns = places(grid)
    middle_row, middle_column = rows == a.height // 2, columns == a.width // 2
    upper, left = rows < a.height // 2, columns < a.width // 2
    pattern = pick(
        a.numbers[0],
        on_border(grid, a.height, a.width),
        rows == columns,
        (rows == columns) | (rows + columns == a.width - 1),
        middle_row,
        middle_row | middle_column,
        rows == 0,
        upper,
        upper & left,
        rows > columns,
        rows % 2 == 0,
        (rows + columns) % 2 == 0,
        (rows % jnp.maximum(a.height - 1, 1) == 0) & (columns % jnp.maximum(a.width - 1, 1) == 0),
    )
    return pattern ^ (a.numbers[1] % 2 == 1)
