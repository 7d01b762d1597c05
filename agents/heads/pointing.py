"""The heads that point at cells. Each is called inside `Model`, and adds its layers to that."""

from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from arcbase.agents.heads.autoregressive import WHOLE_GRID, Autoregressive, autoregressive
from arcbase.agents.heads.distributions import Categorical, cell_distribution, scores_per_cell
from arcbase.agents.networks.cropping import live_sizes
from arcbase.agents.networks.layers import cell_features
from arcbase.envs.arc.operations import Op
from arcbase.envs.spaces import BoxSpace, PointSpace
from arcbase.envs.tasks.files import MAX_SIDE

SMALL = nn.initializers.variance_scaling(1e-3, "fan_in", "truncated_normal")
_WIDTH = 64  # of the layers that run once for a whole grid
_LINE_GAIN = 8  # Adam moves every weight alike, and few weights say where a channel ends.


class Encoding(NamedTuple):
    """What a torso has made of a batch of observations."""

    cells: Array | None  # f32[B, H, W, F]; None from a flat torso
    pooled: Array  # f32[B, P]
    critic: Array | None = None  # f32[B, P], if the value has features of its own
    observation: Array | None = None  # if the torso ignores the padding


def table_head(
    space: Any, encoding: Any, summary: Array, action_mask: Array, cell_cost: float
) -> Categorical:
    """A score for every cell and operation."""
    cells = encoding.cells.reshape(len(summary), -1, encoding.cells.shape[-1])

    def scores(x: Array, name: str) -> Array:
        return nn.Dense(len(space.operations), kernel_init=SMALL, name=name)(x)

    per_cell = [scores(cells, f"cell_{i}") for i in range(scores_per_cell(space))]
    if encoding.observation is not None:
        sizes = _sizes(encoding.observation, summary)[..., None]
        resize = np.equal(space.operations, Op.RESIZE)
        per_cell = [jnp.where(resize, sizes, each) for each in per_cell[:2]] + per_cell[2:]
    # Submit has one cell to point at, but depends on all of them.
    per_cell[0] += scores(summary, "operation")[:, None]
    if len(per_cell) > 1:
        per_cell[-1] -= cell_cost
    return cell_distribution(space, per_cell, action_mask)


def autoregressive_head(
    space: Any, encoding: Any, summary: Array, action_mask: Array, cell_cost: float
) -> Autoregressive:
    """Scores for the kind of action and the cell, and functions that score the later stages."""
    batch, count = len(summary), len(space.operations)
    cells, seen = (
        x.reshape(batch, -1, x.shape[-1]) for x in (encoding.cells, encoding.observation)
    )

    def close_up(cell: Any) -> Array:
        """The torso's features, and the colours of every channel, at one cell of each grid."""
        own, colours = (x[np.arange(batch), cell] for x in (cells, seen))
        return jnp.hstack([own, cell_features(colours[:, None, None])[:, 0, 0]])

    # The later stages run once their cell is known, after `apply` has returned.
    operations = _unbound(Operations(count), close_up(np.zeros(batch, int)))
    box_scores = None
    if isinstance(space, BoxSpace):
        weights = nn.Embed(count, 2 * cells.shape[-1] + 1, embedding_init=nn.initializers.zeros)
        by_operation = _unbound(weights, np.zeros(batch, int))

        def by_cell(index: Array) -> tuple[Array, Array]:
            own = by_operation(index)
            corner, inside = jnp.einsum("bnf,bkf->kbn", cells, own[:, 1:].reshape(batch, 2, -1))
            return corner, inside + own[:, :1] - cell_cost

        box_scores = Partial(by_cell)

    kinds = nn.Dense(1 + len(WHOLE_GRID), kernel_init=SMALL, name="kind")(summary)
    # For points, the first of the few features that `LiveCells` leaves is the score itself.
    first = cells if isinstance(space, PointSpace) else nn.Dense(1, False, kernel_init=SMALL)(cells)
    scores = kinds, first[..., 0], _sizes(encoding.observation, summary)
    later = Partial(lambda cell: operations(close_up(cell))), box_scores
    grid = encoding.observation[..., 0]
    return autoregressive(space, scores, *later, grid=grid, action_mask=action_mask)


class Operations(nn.Module):
    count: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = jnp.hstack([x, nn.relu(nn.Dense(_WIDTH)(x))])
        return nn.Dense(self.count, kernel_init=SMALL)(x)


def size_features(observation: Array) -> Array:
    """f32[B, 3 C]: whether each channel outgrows the working grid, falls short of it, or either."""
    sizes = live_sizes(observation)
    larger, smaller = (sizes > sizes[..., :1]).any(1), (sizes < sizes[..., :1]).any(1)
    return jnp.hstack([larger, smaller, larger | smaller]).astype(jnp.float32)


def _sizes(observation: Array, summary: Array) -> Array:
    """f32[B, H × W], for resize: a score for the last row plus one for the last column.

    A line is scored by its number, and by which channels end there or reach past it.
    """
    n = observation.shape[1]
    past = live_sizes(observation)[:, :, None] - np.arange(1, n + 1)[:, None]
    lines = jnp.concatenate([past == 0, past > 0], -1).astype(jnp.float32)
    by_number = nn.Dense(2 * MAX_SIDE, kernel_init=SMALL, name="size")(summary)
    scores = nn.Dense(1, kernel_init=SMALL, use_bias=False, name="line")(lines)[..., 0]
    scores = _LINE_GAIN * scores + by_number.reshape(-1, 2, MAX_SIDE)[..., :n] / _LINE_GAIN
    return (scores[:, 0, :, None] + scores[:, 1, None]).reshape(-1, n * n)


def _unbound(layer: nn.Module, example: Any) -> Any:
    if layer.is_initializing():
        layer(example)
    module, variables = layer.unbind()
    return partial(module.apply, variables)
