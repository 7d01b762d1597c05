"""The 35 operations. docs/environment.md states the rules."""

from collections.abc import Collection
from enum import IntEnum
from functools import reduce
from operator import or_
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.boards import Board, Box, Layout, settle
from arcbase.envs.arc.grids import Grid, Planes, choose, overlay
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS


class Op(IntEnum):
    """Operation ids. Add a colour to FILL or FLOOD."""

    FILL = 0
    FLOOD = 10
    MOVE_UP = 20
    MOVE_DOWN = 21
    MOVE_LEFT = 22
    MOVE_RIGHT = 23
    ROTATE_CLOCKWISE = 24
    ROTATE_ANTICLOCKWISE = 25
    FLIP_LEFT_RIGHT = 26
    FLIP_TOP_BOTTOM = 27
    COPY = 28
    PASTE = 29
    CUT = 30
    CLEAR = 31
    COPY_INPUT = 32
    RESIZE = 33
    SUBMIT = 34


OPERATION_NAMES = (
    *(f"fill_{colour}" for colour in range(NUM_COLOURS)),
    *(f"flood_{colour}" for colour in range(NUM_COLOURS)),
    *(op.name.lower() for op in Op if op >= Op.MOVE_UP),
)
FILLS = range(Op.FILL, Op.FLOOD)
FLOODS = range(Op.FLOOD, Op.MOVE_UP)
REARRANGEMENTS = range(Op.MOVE_UP, Op.COPY)  # moves, rotations and flips


class Selection(NamedTuple):
    cells: Board  # not yet clipped to the live area
    box: Box  # round `cells`
    clipped_box: Box  # round the cells in the live area; all zeros if there are none
    nothing: Array  # bool


def select_box(layout: Layout, grid: Grid, box: Box) -> Selection:
    def within(height: Array | int, width: Array | int) -> Box:
        top, left = jnp.maximum(box.top, 0), jnp.maximum(box.left, 0)
        bottom, right = jnp.minimum(box.bottom, height), jnp.minimum(box.right, width)
        overlaps = (top < bottom) & (left < right)
        return choose(overlaps, Box(top, left, bottom, right), Box(0, 0, 0, 0))

    on_canvas = within(layout.n, layout.n)
    clipped = within(grid.height, grid.width)
    return Selection(layout.rectangle(on_canvas), on_canvas, clipped, jnp.bool_(False))


def select_cells(layout: Layout, grid: Grid, cells: Board) -> Selection:
    box = layout.bounds(cells)
    clipped = layout.bounds(cells & grids.live_area(layout, grid))
    return Selection(cells, box, clipped, jnp.equal(box.bottom, 0))


def apply(
    layout: Layout,
    possible: Collection[int],
    operation: Array,
    selection: Selection,
    grid: Grid,
    clipboard: Planes,
    input_grid: Grid,
) -> tuple[Grid, Planes]:
    """The grid and clipboard after one action. Operations outside `possible` do nothing.

    Each operation that paints is a set of cells and their new colours, and the set is empty
    unless that operation is the chosen one; so they can all be applied, one after another.
    """

    def chosen(*ids: int) -> Array:
        ids = tuple(int(i) for i in ids if i in possible)
        if len(ids) > 2 and ids[-1] - ids[0] == len(ids) - 1:
            return (ids[0] <= operation) & (operation <= ids[-1])
        return reduce(or_, (operation == i for i in ids), jnp.bool_(False))

    def only(condition: Array, board: Board) -> Board:
        return jnp.where(condition, board, 0)

    live = grids.live_area(layout, grid)
    selected = settle(selection.cells & live)
    box = selection.clipped_box
    planes = grid.planes

    painted = only(chosen(*FILLS), selected)
    if any(i in possible for i in FLOODS):
        one_cell = (box.bottom - box.top == 1) & (box.right - box.left == 1)
        painted |= _region(layout, planes, live, only(chosen(*FLOODS) & one_cell, selected))
    colour = jnp.where(operation >= int(Op.FLOOD), operation - int(Op.FLOOD), operation)
    planes = overlay(planes, settle(painted), grids.solid(colour))

    if any(i in possible for i in REARRANGEMENTS):
        area = choose(selection.nothing, Box(0, 0, grid.height, grid.width), box)
        square = area.bottom - area.top == area.right - area.left
        turning = chosen(Op.ROTATE_CLOCKWISE, Op.ROTATE_ANTICLOCKWISE)
        cells = only(chosen(*REARRANGEMENTS) & (square | ~turning), layout.rectangle(area))
        planes = overlay(planes, cells, _rearranged(layout, grid.planes, area, operation))

    if Op.PASTE in possible:
        held = layout.bounds(grids.union(clipboard))
        down, right = settle((box.top - held.top, box.left - held.left))
        laid = tuple(layout.shift(plane, down, right) for plane in clipboard)
        cells = only(chosen(Op.PASTE) & jnp.any(grids.union(clipboard) != 0), selected)
        planes = overlay(planes, settle(cells), laid)

    erased = only(chosen(Op.CUT, Op.CLEAR), selected)
    erased |= only(chosen(Op.CLEAR) & selection.nothing, live)
    resizing = chosen(Op.RESIZE) & (selection.box.bottom > 0)
    height = jnp.where(resizing, selection.box.bottom, grid.height)
    width = jnp.where(resizing, selection.box.right, grid.width)
    kept = settle(layout.rectangle(Box(0, 0, height, width)) & ~erased)
    edited = Grid(tuple(p & kept for p in planes), height, width)

    copied = tuple(p & selected for p in grid.planes)
    return (
        settle(choose(chosen(Op.COPY_INPUT), input_grid, edited)),
        choose(chosen(Op.COPY, Op.CUT), copied, clipboard),
    )


def _region(layout: Layout, planes: Planes, live: Board, seed: Board) -> Board:
    """The cells connected to `seed` through its colour."""
    same_colour = live
    for plane in planes:
        same_colour &= jnp.where(jnp.any(plane & seed != 0), plane, ~plane)
    return layout.flood(seed, same_colour)


def _rearranged(layout: Layout, planes: Planes, box: Box, operation: Array) -> Planes:
    """The content of `box` after a move, a rotation or a flip. Valid inside the box only."""

    def chosen(op: Op) -> Array:
        return operation == int(op)

    # A quarter turn is a transpose and then a mirror.
    clockwise, anticlockwise = chosen(Op.ROTATE_CLOCKWISE), chosen(Op.ROTATE_ANTICLOCKWISE)
    content, top, left = grids.reorient(
        layout,
        tuple(plane & layout.rectangle(box) for plane in planes),
        box,
        transpose=clockwise | anticlockwise,
        left_right=clockwise | chosen(Op.FLIP_LEFT_RIGHT),
        top_bottom=anticlockwise | chosen(Op.FLIP_TOP_BOTTOM),
    )
    step_down = chosen(Op.MOVE_DOWN).astype(jnp.int32) - chosen(Op.MOVE_UP)
    step_right = chosen(Op.MOVE_RIGHT).astype(jnp.int32) - chosen(Op.MOVE_LEFT)
    down, right = box.top - top + step_down, box.left - left + step_right
    # A second copy, one box further back, supplies the edge that a move wraps round.
    wrap_down = down - step_down * (box.bottom - box.top)
    wrap_right = right - step_right * (box.right - box.left)
    return tuple(
        layout.shift(plane, down, right) | layout.shift(plane, wrap_down, wrap_right)
        for plane in content
    )
