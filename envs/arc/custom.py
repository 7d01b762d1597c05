"""Users' own operations and channels, and an example of each. docs/extending.md shows their use.

Both are JAX functions of plain grids: int8[H, W] on the whole canvas, -1 outside the live area.
"""

import pkgutil
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.boards import Board, Layout
from arcbase.envs.arc.grids import Grid
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS


def gravity(grid: Array, selection: Array) -> Array:
    """An operation: every coloured cell of the grid falls to the bottom, whatever is selected."""
    from arcbase.envs.tasks.jax_grids import fallen  # Most runs do without these routines.

    return fallen(grid, grid > 0)


def changed(grid: Array, input_grid: Array) -> Array:
    """A channel: 1 where the working grid differs from the input."""
    return jnp.where(grid < 0, -1, grid != input_grid)


def short_name(path: str) -> str:
    return path.replace(":", ".").rpartition(".")[2]


def operate(layout: Layout, path: str, grid: Grid, cells: Board) -> Grid:
    """The grid after the operation that `path` names. It cannot leave the grid without cells."""
    plain, selection = grids.unpack(layout, grid), layout.unpack((cells,), jnp.zeros_like(cells))
    after = grids.pack(layout, call(path, plain, (selection > 0) & (plain >= 0)))
    live = grids.live_area(layout, after)
    after = after.replace(planes=tuple(plane & live for plane in after.planes))
    return grids.choose(after.height * after.width > 0, after, grid)


def call(path: str, grid: Array, other: Array) -> Array:
    return jnp.clip(_function(path)(grid, other), -1, NUM_COLOURS - 1).astype(jnp.int8)


def check(key: str, path: str, canvas: int, other_type: type) -> None:
    given = (jax.ShapeDtypeStruct((canvas, canvas), kind) for kind in (jnp.int8, other_type))
    try:
        result = jax.eval_shape(_function(path), *given)
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{key}: {path} cannot be imported and traced: {cause}") from error
    if getattr(result, "shape", None) != (canvas, canvas) or result.dtype.kind not in "biu":
        raise InputError(f"{key}: {path} must return integers of its grid's shape, not {result}.")


def _function(path: str) -> Callable[[Array, Array], Array]:
    return pkgutil.resolve_name(path)
