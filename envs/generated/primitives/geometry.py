"""Moving, mirroring, cropping and scaling."""

import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import (
    look,
    on_border,
    only,
    over,
    pick,
    rearranged,
    require,
    rolled,
    under,
)
from arcbase.envs.generated.primitive import ANY_STYLE, SHAPES, Arguments, primitive
from arcbase.envs.tasks.jax_grids import bounds, fallen, oriented, places, resized

_FILLED = ("medium", "dense", "full")


@primitive(styles=(*ANY_STYLE, "full"))
def reorient(grid: Array, a: Arguments) -> Array:
    """A transposition, a half turn, a flip or a quarter turn."""
    transpose, top_bottom, left_right = pick(
        a.numbers[0], (1, 0, 0), (1, 0, 0), (0, 1, 1), (0, 1, 0), (1, 1, 0)
    )
    return oriented(grid, a.height, a.width, transpose, top_bottom, left_right)


@primitive()
def roll(grid: Array, a: Arguments) -> Array:
    down, right = pick(a.numbers[0], (1, 0), (2, 0), (1, 1), (2, 2), (2, 1))
    return rolled(grid, a.height, a.width, down, right)


@primitive(styles=SHAPES, selects=0.5)
def shift(grid: Array, a: Arguments) -> Array:
    """The cells move, or a copy of them does. Those that leave the grid are lost."""
    rows, columns = places(grid)
    down, right = pick(a.numbers[0], (1, 0), (1, 0), (2, 0), (1, 1), (2, 2))
    moved = look(only(grid, a.cells), rows - down, columns - right)
    plain = over(only(grid, ~a.cells), moved)
    return pick(a.numbers[1], plain, plain, under(grid, a.inked(moved)))


@primitive(selects=0.5)
def fall(grid: Array, a: Arguments) -> Array:
    return fallen(grid, a.cells)


@primitive(styles=("patch", "patch", "blobs", "walks", "rectangles"), selects=0.4)
def push(grid: Array, a: Arguments) -> Array:
    """The cells move as one: to an edge, to a corner or to the centre."""
    (rows, columns), box = places(grid), bounds(a.cells)
    below, beside = a.height - 1 - box.bottom, a.width - 1 - box.right
    down = pick(a.numbers[0], below, below, (below - box.top) // 2)
    right = pick(a.numbers[0], 0, beside, (beside - box.left) // 2)
    return over(only(grid, ~a.cells), look(only(grid, a.cells), rows - down, columns - right))


@primitive(styles=("patch", "patch", "blobs", "walks"), selects=0.3)
def flip_in_place(grid: Array, a: Arguments) -> Array:
    """The cells are mirrored, or turned by half, within their box."""
    (rows, columns), box = places(grid), bounds(a.cells)
    columns = pick(a.numbers[0], columns, columns, box.left + box.right - columns)
    flipped = look(only(grid, a.cells), box.top + box.bottom - rows, columns)
    return over(only(grid, ~a.cells), flipped)


@primitive()
def shear(grid: Array, a: Arguments) -> Array:
    """Columns roll by different amounts."""
    _, columns = places(grid)
    odd = columns % 2
    down = pick(a.numbers[0], odd, 1 - odd, 1 - 2 * odd, columns, columns == a.width // 2)
    return rolled(grid, a.height, a.width, down, 0)


@primitive(styles=(*_FILLED, "lines"))
def turn_rings(grid: Array, a: Arguments) -> Array:
    """Cells move one step round the centre: those of the border, of the inside, or all."""
    rows, columns = places(grid)
    below, beside = a.height - 1 - rows, a.width - 1 - columns
    ring = jnp.minimum(jnp.minimum(rows, below), jnp.minimum(columns, beside))
    down = ((columns == ring) & (below > ring)) * 1 - ((beside == ring) & (rows > ring))
    right = ((below == ring) & (beside > ring)) * 1 - ((rows == ring) & (columns > ring))
    border = on_border(grid, a.height, a.width)
    turns = pick(a.numbers[0], border, ~border, True)
    turns &= 2 * ring + 1 < jnp.minimum(a.height, a.width)  # A single line is no ring.
    return rearranged(grid, rows + down * turns, columns + right * turns)


@primitive(styles=_FILLED)
def swap_ends(grid: Array, a: Arguments) -> Array:
    """The first one or two rows change places with the last."""
    (rows, columns), count = places(grid), jnp.minimum(pick(a.numbers[0], 1, 2), a.height // 2)
    apart = a.height - count
    return rearranged(grid, rows + apart * (rows < count) - apart * (rows >= apart), columns)


@primitive(styles=SHAPES, selects=0.25)
def symmetrise(grid: Array, a: Arguments) -> Array:
    """Adds mirror images under the grid: about an axis, a diagonal, the centre, or both axes."""
    (rows, columns), drawn = places(grid), only(grid, a.cells)
    below, beside = a.height - 1 - rows, a.width - 1 - columns
    origins = jnp.stack([below, rows, below, columns]), jnp.stack([columns, beside, beside, rows])
    flipped, sideways, turned, transposed = look(drawn, *origins)
    both = under(under(flipped, sideways), turned)
    return under(grid, a.inked(pick(a.numbers[0], flipped, flipped, transposed, turned, both)))


@primitive(styles=(*_FILLED, "walks"))
def mirror_half(grid: Array, a: Arguments) -> Array:
    """A half, a triangle or a quarter of the grid is mirrored over the rest."""
    rows, columns = places(grid)
    near_row = jnp.minimum(rows, a.height - 1 - rows)
    near_column = jnp.minimum(columns, a.width - 1 - columns)
    source_rows = pick(a.numbers[0], near_row, jnp.minimum(rows, columns), near_row)
    source_columns = pick(a.numbers[0], columns, jnp.maximum(rows, columns), near_column)
    return rearranged(grid, source_rows, source_columns)


@primitive(styles=_FILLED)
def repeat(grid: Array, a: Arguments) -> Array:
    """The first rows, or a corner, are repeated over the grid."""
    (rows, columns), period = places(grid), pick(a.numbers[0], 1, 2, 2, 3)
    tiled = (a.numbers[1] % 2 == 1) & (period > 1)
    return rearranged(grid, rows % period, jnp.where(tiled, columns % period, columns))


@primitive(styles=("patch", "patch", "blobs"), selects=0.2)
def tile(grid: Array, a: Arguments) -> Array:
    """The cells' box is repeated: down a strip, or over the whole grid."""
    (rows, columns), box = places(grid), bounds(a.cells)
    rows = box.top + (rows - box.top) % (box.bottom - box.top + 1)
    across = box.left + (columns - box.left) % (box.right - box.left + 1)
    return under(grid, look(only(grid, a.cells), rows, pick(a.numbers[0], columns, across)))


@primitive(styles=("patch", "blobs", "medium", "dense"))
def stretch(grid: Array, a: Arguments) -> Array:
    """The drawing doubles, one way or both, from its own corner or the grid's."""
    (rows, columns), box = places(grid), bounds(a.cells)
    top, left = pick(a.numbers[0], 0, box.top), pick(a.numbers[0], 0, box.left)
    wide = pick(a.numbers[1], columns, left + (columns - left) // 2)
    return rearranged(grid, top + (rows - top) // 2, wide)


@primitive(styles=("patch", "blobs", "walks", "rectangles"), selects=0.5, any_direction=False)
def crop(grid: Array, a: Arguments) -> Array:
    (rows, columns), box = places(grid), bounds(a.cells)
    moved = look(grid, rows + box.top, columns + box.left)
    return resized(moved, box.bottom - box.top + 1, box.right - box.left + 1)


@primitive(styles=(*_FILLED, "symmetric"))
def shrink(grid: Array, a: Arguments) -> Array:
    """Keeps every other row and column, or one quarter."""
    (rows, columns), step = places(grid), pick(a.numbers[0], 2, 1)
    return resized(look(grid, rows * step, columns * step), (a.height + 1) // 2, (a.width + 1) // 2)


@primitive(styles=("dense", "full"), small_inputs=True, min_colours=2, any_direction=False)
def enlarge(grid: Array, a: Arguments) -> Array:
    """Twice the size each way: scaled, repeated or mirrored."""

    def origin(line: Array, length: Array) -> Array:
        return pick(
            a.numbers[0], line // 2, line % length, jnp.minimum(line, 2 * length - 1 - line)
        )

    rows, columns = places(grid)
    larger = look(grid, origin(rows, a.height), origin(columns, a.width))
    fits = 2 * jnp.maximum(a.height, a.width) <= len(grid)
    return require(fits, resized(larger, 2 * a.height, 2 * a.width))
