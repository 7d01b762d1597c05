"""Augmentation: a symmetry and a recolouring for every grid of a task, and a choice of context."""

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.boards import Box, Layout
from arcbase.envs.arc.config import Augmentation
from arcbase.envs.arc.grids import Grid
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS


class Transform(struct.PyTreeNode):
    symmetry: Array | None  # bool[3]: transpose, mirror left-right, mirror top-bottom
    colours: Array | None  # i32[10], the new colour of each; black stays black
    context_rows: Array | None = None  # i32[slots] of the pair table, in place of the usual ones


def draw_transform(key: Array, augmentation: Augmentation) -> Transform:
    symmetry_key, colour_key = jax.random.split(key)
    symmetry = jax.random.bernoulli(symmetry_key, shape=(3,))
    colours = jnp.pad(1 + jax.random.permutation(colour_key, NUM_COLOURS - 1), (1, 0))
    return Transform(
        symmetry if augmentation.symmetries else None, colours if augmentation.colours else None
    )


def transformed(layout: Layout, transform: Transform, grid: Grid) -> Grid:
    if transform.symmetry is not None:
        whole = Box(0, 0, grid.height, grid.width)
        planes, top, left = grids.reorient(layout, grid.planes, whole, *transform.symmetry)
        size = grids.choose(
            transform.symmetry[0], (grid.width, grid.height), (grid.height, grid.width)
        )
        grid = Grid(tuple(layout.shift(plane, -top, -left) for plane in planes), *size)
    if transform.colours is not None:
        planes = grid.planes
        for colour in range(1, NUM_COLOURS):
            cells = ~grids.differences(grid.planes, grids.solid(colour))
            planes = grids.overlay(planes, cells, grids.solid(transform.colours[colour]))
        grid = grid.replace(planes=planes)
    return grid
