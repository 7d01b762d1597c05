"""A predicted output grid, and the policy that paints it with point actions."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.distributions import RULED_OUT, Categorical
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import FILLS, Op
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action
from arcbase.envs.tasks.jax_grids import size_of
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS

COLOURS = np.arange(NUM_COLOURS)


class Prediction(NamedTuple):
    """Log-probabilities."""

    colours: Array  # f32[B, H, W, 10]
    size: Array  # f32[B, 2, H]: of each height and each width, from 1 up


def check_can_paint(env: Any) -> None:
    if not (
        isinstance(env, ArcEnv)
        and (env.actions.mode, env.actions.use_mask) == ("point", True)
        and {*env.actions.operations} - {Op.RESIZE} == {*FILLS, Op.SUBMIT}
        and env.channels.input_grid
        and not (env.channels.answer_grid or env.channels.clipboard or env.channels.custom)
    ):
        raise InputError(
            "A painter needs masked point actions, env.action.operations=[fill,resize,submit], "
            "the input_grid channel, and neither answer_grid, clipboard nor a custom one. "
            "env=painting sets all that."
        )


def colour_loss(log_probs: Array, target: Array) -> Array:
    """The mean cross-entropy over the target's live cells."""
    return -(log_probs * (target[..., None] == COLOURS)).sum() / (target >= 0).sum()


def size_loss(prediction: Prediction, target: Array) -> Array:
    index = jax.vmap(size_of)(target)[..., None] - 1
    return -jnp.take_along_axis(prediction.size, index, -1).mean()


def certain(grids: Array) -> Prediction:
    """The prediction of exactly these grids, int[B, H, W]."""
    sizes = jax.vmap(size_of)(grids)[..., None] == np.arange(1, grids.shape[1] + 1)
    return Prediction(jnp.log(grids[..., None].clip(0) == COLOURS), jnp.log(sizes))


def likeliest(prediction: Prediction) -> Array:
    """int[B, H, W], -1 outside the likeliest size."""
    lines = np.arange(prediction.size.shape[-1]) <= prediction.size.argmax(-1, keepdims=True)
    return jnp.where(lines[:, 0, :, None] & lines[:, 1, None], prediction.colours.argmax(-1), -1)


def runner_up(prediction: Prediction) -> Array:
    """The likeliest grids, with the cell that is least sure in its second colour."""
    grids = likeliest(prediction)
    two, colours = jax.lax.top_k(prediction.colours, 2)
    margin = jnp.where(grids < 0, jnp.inf, two[..., 0] - two[..., 1]).reshape(len(grids), -1)
    doubted = np.arange(margin.shape[1]) == margin.argmin(-1, keepdims=True)
    return jnp.where(doubted.reshape(grids.shape), colours[..., 1], grids)


def best_two(prediction: Prediction) -> Array:
    """int8[B, 2, H, W]: the likeliest grid and the runner-up."""
    return jnp.stack([likeliest(prediction), runner_up(prediction)], 1).astype(jnp.int8)


def next_stroke(space: Any, wanted: Array, grid: Array, action_mask: Array) -> Action:
    """The action that resizes or fills the grid towards the wanted one, or else submits it."""
    return painting_scores(space, certain(wanted), grid, action_mask).best()


def painting_scores(
    space: Any, prediction: Prediction, grid: Array, action_mask: Array
) -> Categorical:
    """An action scores the probability that it gains, under the prediction, and submitting 0.

    That is the form of the reward too. The best action leads to the likeliest grid, and submits.
    """
    colours, size = jnp.exp(prediction.colours), jnp.exp(prediction.size)
    scores = [colours - (colours * (grid[..., None] == COLOURS)).sum(-1, keepdims=True)]
    if Op.RESIZE in space.operations:
        sizes = size[:, 0, :, None] * size[:, 1, None]
        now = jnp.take_along_axis(size, jax.vmap(size_of)(grid)[..., None] - 1, -1).prod(1)
        scores.append((sizes - now[..., None])[..., None])
    table = jnp.concatenate([*scores, jnp.zeros((*grid.shape, 1))], -1)
    table = jnp.where(action_mask, table, RULED_OUT)
    return Categorical(space, table.reshape(len(grid), -1, table.shape[-1]))
