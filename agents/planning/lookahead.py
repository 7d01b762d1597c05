"""Every box action, and the reward that the model pays for each."""

from functools import cache
from itertools import combinations_with_replacement, product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, EnvModel
from arcbase.envs.spaces import BoxSpace, Discrete

MAX_CANVAS = 10  # It has 3,025 boxes, where 5 × 5 has 225.


def check_space(space: Any) -> None:
    if not isinstance(space, BoxSpace):
        raise InputError(
            "This agent plans over boxes, so it needs env=arc and env.action.mode=bbox."
        )
    if space.canvas > MAX_CANVAS:
        raise InputError(
            f"This agent tries every box, so its canvas can be {MAX_CANVAS} at most, not "
            f"{space.canvas}. Choose smaller tasks, such as env.scenario.name=AGI1-small_train."
        )


@cache
def boxes(canvas: int) -> np.ndarray:
    """i32[N, 4]: the top, left, bottom and right cell of each."""
    spans = [*combinations_with_replacement(range(canvas), 2)]
    corners = [(top, left, bottom, right) for (top, bottom), (left, right) in product(spans, spans)]
    return np.array(corners, np.int32)


def cells_of_boxes(canvas: int) -> np.ndarray:
    """f32[N, H × W], 1 where the box holds the cell."""
    top, left, bottom, right = boxes(canvas).T[..., None]
    row, column = np.divmod(np.arange(canvas**2), canvas)
    return ((top <= row) & (row <= bottom) & (left <= column) & (column <= right)).astype("f4")


def box_action(space: BoxSpace | Discrete, operation_index: Array, box: Array) -> Action:
    if isinstance(space, Discrete):
        return operation_index
    corners = jnp.moveaxis(jnp.asarray(boxes(space.canvas))[box], -1, 0)
    named = dict(zip(space.coordinates, corners, strict=True))
    return {"operation": space.operation(operation_index), **named}


def rewards_ahead(space: Any, model: EnvModel, state: Any) -> Array:
    """f32[N, A] for one state, and -inf where the action mask rules the action out."""
    if isinstance(space, Discrete):  # Its network reads the mask alone.
        return jnp.where(model.observe(state)[1], 0, -jnp.inf)[None]
    corners, count = boxes(space.canvas), len(space.operations)
    actions = dict(zip(space.coordinates, corners.repeat(count, 0).T, strict=True))
    actions["operation"] = np.tile(np.array(space.operations, np.int32), len(corners))
    reward = jax.vmap(lambda action: model.step(state, action)[1].reward)(actions)

    (single, corner), (top, left, bottom, right) = model.observe(state)[1], corners.T
    one_cell = ((top == bottom) & (left == right))[:, None]
    allowed = jnp.where(one_cell, single[top, left], corner[top, left] & corner[bottom, right])
    return jnp.where(allowed, reward.reshape(-1, count), -jnp.inf)
