"""Runs fixed sequences of box actions on plain grids, by the environment's own rules.

An action is i32[5]: an operation, and a box's top, left, bottom and right, all inclusive. Here
submit changes nothing, so it pads a sequence.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.arc import grids, operations
from arcbase.envs.arc.boards import Box, Layout, layout_for


def run_program(start: Array, program: Array) -> Array:
    """The grid, int8[H, W], after the actions i32[L, 5]."""
    layout = layout_for(len(start))
    return grids.unpack(layout, _run(layout, start, program)[0])


def try_actions(start: Array, target: Array, program: Array, actions: Array) -> Array:
    """f32[N]: the similarity to `target` after the program and then each one of the actions."""
    layout = layout_for(len(start))
    state, goal = _run(layout, start, program), grids.pack(layout, target)

    def similarity(*parts: Array) -> Array:
        return grids.similarity(layout, _step(layout, state, parts)[0], goal)[0]

    return jax.vmap(similarity)(*actions.T)


def _run(layout: Layout, start: Array, program: Array) -> Any:
    grid = grids.pack(layout, start)
    state = grid, jax.tree.map(jnp.zeros_like, grid.planes), grid
    return jax.lax.scan(lambda state, a: (_step(layout, state, a), None), state, program)[0]


def _step(layout: Layout, state: Any, action: Any) -> Any:
    operation, top, left, bottom, right = action
    selection = operations.select_box(layout, state[0], Box(top, left, bottom + 1, right + 1))
    everything = range(len(operations.OPERATION_NAMES))
    return *operations.apply(layout, everything, operation, selection, *state), state[2]
