"""Outlines, boxes, insides and neighbourhoods."""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.generated.cells import (
    COLOURS,
    commonest,
    on_border,
    only,
    over,
    paint,
    pick,
    require,
    under,
)
from arcbase.envs.generated.primitive import MARKS, SHAPES, Arguments, primitive
from arcbase.envs.tasks.jax_grids import Box, bounds, neighbours, places, spread


@primitive(styles=(*MARKS, "walks", "rectangles"), selects=0.4)
def grow(grid: Array, a: Arguments) -> Array:
    """Cells spread one step in some directions, and now and then vanish themselves."""
    # Bit k stands for direction k: the sides, all, the corners, a line, one way, a 2 × 2, any.
    bits = pick(a.numbers[0], 0x0F, 0x0F, 0xFF, 0xFF, 0xF0, 0x03, 0x01, 0x15, a.numbers[1])
    beside = neighbours(only(grid, a.cells), 8)
    layer = reduce(under, [jnp.where(bits >> k & 1, x.clip(0), 0) for k, x in enumerate(beside)])
    return only(under(grid, a.inked(layer)), ~(a.cells & (a.numbers[2] % 4 == 0)))


@primitive(styles=("dots", "dots", "walks", "blobs", "patch"), selects=0.4, any_direction=False)
def draw_box(grid: Array, a: Arguments) -> Array:
    """The cells' box, under the grid: filled, as an outline, or as an outline one cell further."""
    (rows, columns), box = places(grid), bounds(a.cells)

    def widened(by: Array) -> Array:
        return Box(box.top - by, box.left - by, box.bottom + by, box.right + by).holds(
            rows, columns
        )

    margin, filled = pick(a.numbers[0], (0, 1), (0, 1), (0, 0), (1, 0))
    drawn = widened(margin) & ((filled == 1) | ~widened(margin - 1))
    colour = jnp.where(a.uses_ink, a.ink, commonest(only(grid, a.cells)))
    return require(colour > 0, paint(grid, drawn & (grid == 0), colour))


@primitive(styles=("rectangles", "rectangles", "blobs", "walks", "lines"), any_direction=False)
def box_each_colour(grid: Array, a: Arguments) -> Array:
    """Each colour fills its own box. The smaller box lies on top, or the larger."""
    box = jax.tree.map(lambda x: x[:, None, None], jax.vmap(bounds)(grid == COLOURS[:, None, None]))
    area = (box.bottom - box.top + 1) * (box.right - box.left + 1)
    priority = pick(a.numbers[0], grid.size + 1 - area, area) * 16
    covers = box.holds(*places(grid))
    # Where two boxes of one area meet, these two name different colours.
    high, low = (
        jnp.where(covers, priority + order[:, None, None], 0).max(0)
        for order in (COLOURS, 15 - COLOURS)
    )
    return require(((high == 0) | (high % 16 + low % 16 == 15)).all(), paint(grid, True, high % 16))


@primitive(styles=("frames", "frames", "dense", "symmetric"), any_direction=False)
def fill_enclosed(grid: Array, a: Arguments) -> Array:
    """Black cells with no way to the border are painted, or those that have one."""
    border = on_border(grid, a.height, a.width) & (grid == 0)
    outside = spread(border.astype(jnp.int8), grid) > 0
    enclosed, colour = (grid == 0) & ~outside, a.inked(commonest(grid))
    filled = paint(grid, pick(a.numbers[0], enclosed, enclosed, outside), colour)
    return require(enclosed.any() & (colour > 0), filled)


@primitive(styles=("frames", "lines", "medium"), selects=1.0, any_direction=False)
def flood(grid: Array, a: Arguments) -> Array:
    """The cells' colour, or ink, runs into all the black that it can reach."""
    seeds = jnp.where(a.cells, grid, 0)
    reached = spread(seeds, jnp.where(a.cells, 0, grid))
    one_colour = (jnp.where(a.cells, grid, seeds.max()) == seeds.max()).all()
    return require(a.uses_ink | one_colour, under(grid, a.inked(reached)))


@primitive(styles=("slabs",), any_direction=False)
def hollow(grid: Array, a: Arguments) -> Array:
    """The insides of shapes become black or ink, or their outlines do."""
    inside = (grid > 0) & reduce(jnp.logical_and, [other == grid for other in neighbours(grid)])
    cells = pick(a.numbers[0], inside, inside, (grid > 0) & ~inside)
    return require(inside.any(), paint(grid, cells, a.ink * a.uses_ink))


@primitive(styles=(*SHAPES, "medium", "lines"), any_direction=False)
def mark_by_neighbours(grid: Array, a: Arguments) -> Array:
    """Cells become ink or black, by how many of their four or eight neighbours are coloured."""
    coloured = [(other > 0).astype(jnp.int8) for other in neighbours(grid, 8)]
    count = pick(a.numbers[0], sum(coloured[:4]), sum(coloured))
    cells = pick(a.numbers[1], count == 0, count == 1, count <= 1, count >= 2, count >= 3)
    return paint(grid, cells & (grid > 0), a.ink * a.uses_ink)


@primitive(styles=("blobs", "medium", "rectangles", "walks"), selects=1.0, any_direction=False)
def mark_touching(grid: Array, a: Arguments) -> Array:
    """The other coloured cells beside the selected ones take their colour, or ink."""
    beside = reduce(under, [other.clip(0) for other in neighbours(only(grid, a.cells))])
    return over(grid, jnp.where((grid > 0) & ~a.cells, a.inked(beside), 0))


@primitive(styles=("blobs", "walks", "patch"), any_direction=False)
def complete_squares(grid: Array, a: Arguments) -> Array:
    """A 2 × 2 square that lacks one cell gets it."""
    up, down, left, right, *corners = neighbours(grid, 8)
    sides = (up, left), (down, right), (up, right), (down, left)
    found = [
        jnp.where((corner > 0) & (first == corner) & (second == corner), corner, 0)
        for corner, (first, second) in zip(corners, sides, strict=True)
    ]
    return under(grid, a.inked(reduce(under, found)))


@primitive(styles=("dots",), selects=0.2, any_direction=False)
def ripple(grid: Array, a: Arguments) -> Array:
    """Rings round the nearest cell, as squares or as diamonds: the second, or every other one."""
    lines = jnp.arange(len(grid))
    gaps, far = jnp.abs(lines[:, None] - lines), 2 * len(grid)
    # The distance along each row first, and then over the rows.
    along = jnp.where(a.cells[:, None], gaps, far).min(-1)
    across = gaps[..., None]
    distance = pick(a.numbers[0], jnp.maximum(across, along), across + along).min(1)
    ring = pick(a.numbers[1], distance == 2, distance % 2 == 0, distance % 2 == 1)
    colour = jnp.where(a.uses_ink, a.ink, commonest(only(grid, a.cells)))
    return require(colour > 0, paint(grid, ring & (grid == 0), colour))
