"""Moves a training environment to another canvas. Only the grids that fit it keep their meaning."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.boards import Layout, layout_for
from arcbase.envs.arc.environment import ArcParams, ArcState
from arcbase.envs.arc.grids import Grid
from arcbase.envs.wrappers import Wrapper


def own_canvas(side: int) -> int:
    """One of a few sizes, so that tasks share compiled programs and none depends on another."""
    return next(canvas for canvas in (5, 10, 15, 21, 30) if canvas >= side)


def env_on(env: Any, canvas: int) -> Any:
    if isinstance(env, Wrapper):
        return replace(env, env=env_on(env.env, canvas))
    return replace(env, layout=layout_for(canvas))


def params_on(params: ArcParams, old: Layout, new: Layout) -> ArcParams:
    move = jax.vmap(lambda grid: _moved(grid, old, new))
    pairs = params.pairs
    return params.replace(
        pairs=pairs.replace(inputs=move(pairs.inputs), outputs=move(pairs.outputs))
    )


def states_on(states: Any, old: Layout, new: Layout) -> Any:
    """A batch of states, in whatever wrappers."""

    def move(state: Any) -> Any:
        if not isinstance(state, ArcState):
            return state
        moved = {
            name: _moved(x, old, new) for name, x in vars(state).items() if isinstance(x, Grid)
        }
        clipboard = grids.pack(new, _resized(grids.colours(old, state.clipboard), new.n))
        return state.replace(clipboard=clipboard.planes, **moved)

    return jax.vmap(lambda one: jax.tree.map(move, one, is_leaf=lambda x: isinstance(x, ArcState)))(
        states
    )


def _moved(grid: Grid, old: Layout, new: Layout) -> Grid:
    return grids.pack(new, _resized(grids.unpack(old, grid), new.n))


def _resized(cells: Array, canvas: int) -> Array:
    return jnp.pad(cells, (0, max(0, canvas - len(cells))), constant_values=-1)[:canvas, :canvas]
