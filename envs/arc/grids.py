"""A grid as four bit planes and a size."""

from functools import reduce
from operator import or_
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.envs.arc.boards import Board, Box, Int, Layout, settle, traced_once

# Plane k holds bit k of every cell's colour. Separate arrays fuse; slices of a stacked one do not.
type Planes = tuple[Board, ...]


class Grid(struct.PyTreeNode):
    planes: Planes  # 0 outside the live area
    height: Array  # i32
    width: Array  # i32


def pack(layout: Layout, cells: Any) -> Grid:
    """From int8[..., H, W], -1 outside the live area. NumPy input is packed on the host."""
    live = cells >= 0
    planes = tuple(layout.pack(live & ((cells >> k) & 1 == 1)) for k in range(4))
    return Grid(planes, live[..., 0].sum(-1, np.int32), live[..., 0, :].sum(-1, np.int32))


def colours(layout: Layout, planes: Planes) -> Array:
    """int8[H, W], with 0 outside the live area."""
    return layout.unpack(planes, jnp.zeros_like(planes[0]))


@traced_once
def unpack(layout: Layout, grid: Grid) -> Array:
    """int8[H, W], with -1 outside the live area."""
    return layout.unpack(grid.planes, ~live_area(layout, grid))


@traced_once
def live_area(layout: Layout, grid: Grid) -> Board:
    return layout.rectangle(Box(0, 0, grid.height, grid.width))


def union(boards: Planes) -> Board:
    """Of a grid's planes, this is the cells that are not black."""
    return reduce(or_, boards)


def solid(colour: Int) -> Planes:
    """One colour everywhere, off the canvas too: mask it before use."""
    return tuple(-((jnp.asarray(colour).astype(jnp.uint32) >> k) & 1) for k in range(4))


def differences(planes: Planes, others: Planes) -> Board:
    return union(tuple(a ^ b for a, b in zip(planes, others, strict=True)))


def overlay(planes: Planes, cells: Board, paint: Planes) -> Planes:
    """`planes`, with `cells` taken from `paint`."""
    return tuple((old & ~cells) | (new & cells) for old, new in zip(planes, paint, strict=True))


def choose[T](condition: Array, if_true: T, if_false: T) -> T:
    """Both sides are computed, as they would be by `lax.cond` under `vmap`; this form fuses."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


def reorient(
    layout: Layout, planes: Planes, box: Box, transpose: Array, left_right: Array, top_bottom: Array
) -> tuple[Planes, Array, Array]:
    """Transposes and then mirrors the whole canvas, as asked; returns the box's new top left."""
    planes = choose(transpose, tuple(map(layout.transpose, planes)), planes)
    box = choose(transpose, Box(box.left, box.top, box.right, box.bottom), box)
    planes = choose(left_right, tuple(map(layout.mirror_left_right, planes)), planes)
    planes = choose(top_bottom, tuple(map(layout.mirror_top_bottom, planes)), planes)
    top = jnp.where(top_bottom, layout.n - box.bottom, box.top)
    return planes, top, jnp.where(left_right, layout.n - box.right, box.left)


def _overlap(layout: Layout, grid: Grid, target: Grid) -> tuple[Array, Array, Array]:
    """The numbers of cells that agree, that are in both live areas, and that are in either."""
    height, width = jnp.minimum(grid.height, target.height), jnp.minimum(grid.width, target.width)
    shared = layout.rectangle(Box(0, 0, height, width))
    agreeing = layout.count(shared & ~differences(grid.planes, target.planes))
    both = height * width
    return agreeing, both, grid.height * grid.width + target.height * target.width - both


@traced_once
def similarity(layout: Layout, grid: Grid, target: Grid) -> tuple[Array, Array]:
    """Agreeing cells over cells in either live area, and whether that is all of them."""
    agreeing, _, either = _overlap(layout, grid, target)
    right = agreeing == either
    share = jnp.where(right, 1.0, agreeing / either)  # n / n may round on a GPU
    return settle((jnp.float32(share), right))


@traced_once
def distance(layout: Layout, grid: Grid, target: Grid) -> Array:
    """Wrong cells. A missing or spare one counts twice, so that the right size always pays."""
    agreeing, both, either = _overlap(layout, grid, target)
    return ((either - agreeing) + (either - both)).astype(jnp.float32)
