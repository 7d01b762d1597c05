"""Random input grids, in several styles."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.hashing import between, fold, words
from arcbase.envs.tasks.jax_grids import DIRECTIONS, Box

PALETTE_SIZE = 4
_BOXES, _WALKS, _BARS = range(3)
_MAX_SHAPES = 3

type _Area = tuple[Array, Array, Array, Array]  # each cell's row and column, the height, the width


class Style(NamedTuple):
    """Most styles are a few boxes, filled in part or in full."""

    kind: int = _BOXES
    shapes: tuple[int, int] = (1, 1)  # from, to
    side: tuple[int, int] = (5, 5)  # of a box, in fifths of the grid's; 0 is one cell
    density: int = 100  # percent of a box's cells
    speckled: bool = False  # a colour for each cell, not for each shape
    hollow: bool = False
    thin: bool = False
    mirrored: bool = False


STYLES = {
    "sparse": Style(density=17, speckled=True),
    "medium": Style(density=42, speckled=True),
    "dense": Style(density=75, speckled=True),
    "full": Style(speckled=True),
    "symmetric": Style(density=45, speckled=True, mirrored=True),
    "patch": Style(side=(2, 3), density=80, speckled=True),
    "dots": Style(shapes=(1, 3), side=(0, 0)),
    "blobs": Style(shapes=(1, 3), side=(2, 3), density=70),
    "rectangles": Style(shapes=(2, 3), side=(1, 3)),
    "slabs": Style(shapes=(1, 2), side=(3, 5), density=96),
    "frames": Style(shapes=(1, 2), side=(3, 5), hollow=True),
    "lines": Style(shapes=(2, 3), side=(2, 7), thin=True),
    "walks": Style(_WALKS, shapes=(1, 3)),
    "bars": Style(_BARS),
}


def style_at(index: Array) -> Style:
    return jax.tree.map(lambda *column: jnp.asarray(np.array(column))[index], *STYLES.values())


def draw_input(
    canvas: int,
    style: Style,
    seed: Array,
    height: Array,
    width: Array,
    palette: Array,
    count: Array,
) -> Array:
    """A grid in the first `count` colours of the palette."""
    rows, columns = jnp.indices((canvas, canvas))
    drawings = _boxes, _walks, _bars
    # A drawing gives each cell a number: 0 for black, or else 1 + a place in the palette.
    drawn = jax.lax.switch(style.kind, drawings, style, seed, (rows, columns, height, width), count)
    grid = jnp.zeros_like(rows, jnp.int8)
    for place in range(PALETTE_SIZE):
        grid = jnp.where(drawn == place + 1, palette[place], grid)
    return jnp.where((rows < height) & (columns < width), grid, -1)


def _boxes(style: Style, seed: Array, area: _Area, count: Array) -> Array:
    rows, columns, height, width = area
    drawn = words(fold(seed, 0), 5, _MAX_SHAPES, 1, 1)

    def span(word: Array, place: Array, length: Array, flat: Array) -> tuple[Array, Array]:
        low, high = (jnp.maximum(fifths * length // 5, 1) for fifths in style.side)
        side = jnp.where(style.thin & flat, 1, jnp.minimum(between(word, low, high), length))
        start = between(place, 0, length - side)
        return start, start + side - 1

    upright = drawn[4] % 2 == 0
    top, bottom = span(drawn[0], drawn[1], height, ~upright)
    left, right = span(drawn[2], drawn[3], width, upright)
    top, left, bottom, right = jax.lax.optimization_barrier((top, left, bottom, right))
    inside = Box(top, left, bottom, right).holds(rows, columns)
    inside &= ~(style.hollow & Box(top + 1, left + 1, bottom - 1, right - 1).holds(rows, columns))
    shape = _topmost(style, seed, inside)

    columns = jnp.where(style.mirrored, jnp.minimum(columns, width - 1 - columns), columns)
    noise = fold(fold(seed, 1), rows * len(rows) + columns)
    # The lesser of two draws favours the first colours, so that one is often the commonest.
    speckle = jnp.minimum(between(noise << 16, 0, count - 1), between(noise << 24, 0, count))
    colour = jnp.where(style.speckled, speckle, _in_turn(shape, count))
    return jnp.where((shape >= 0) & (between(noise, 0, 99) < style.density), colour + 1, 0)


def _walks(style: Style, seed: Array, area: _Area, count: Array) -> Array:
    rows, columns, height, width = area
    length = len(rows) + 2
    drawn = words(fold(seed, 0), _MAX_SHAPES, length)
    starts = words(fold(seed, 1), 3, _MAX_SHAPES, 1)
    moving = jnp.arange(length) < between(starts[2], 1, length)
    moves = jnp.asarray(np.array(DIRECTIONS[:4]).T)[:, drawn % 4] * moving
    down, right = (moves[:, :, None] * np.tri(length, dtype=np.int32)).sum(-1)
    path_rows = jnp.clip(between(starts[0], 0, height - 1) + down, 0, height - 1)
    path_columns = jnp.clip(between(starts[1], 0, width - 1) + right, 0, width - 1)
    path = jax.lax.optimization_barrier(path_rows * len(rows) + path_columns)
    shape = _topmost(style, seed, (path[..., None, None] == rows * len(rows) + columns).any(1))
    return jnp.where(shape >= 0, _in_turn(shape, count) + 1, 0)


def _bars(style: Style, seed: Array, area: _Area, count: Array) -> Array:
    """Columns that stand on the bottom row."""
    rows, columns, height, _ = area
    drawn = fold(seed, columns)
    return jnp.where(rows >= between(drawn, 0, height), between(drawn << 16, 1, count), 0)


def _topmost(style: Style, seed: Array, covers: Array) -> Array:
    """The last shape to cover each cell, or -1, once some of the shapes are left out."""
    shape, count = jnp.full(covers.shape[1:], -1), between(fold(seed, 99), *style.shapes)
    for index, cover in enumerate(covers):
        shape = jnp.where(cover & (index < count), index, shape)
    return shape


def _in_turn(shape: Array, count: Array) -> Array:
    return jnp.where(shape < count, shape, 0)
