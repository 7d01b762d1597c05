"""A network's scores for a batch of states, read as a policy or as action values.

Every action space is factored alike: a table over (place, operation), and then whatever the
selection still lacks, given that entry. So 30 × 30 boxes need 32,400 scores, not 28 million.
N counts places: cells, or boxes under a flat head, or 1 when there is nothing to point at.
"""

import math
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.agents.networks.layers import largest
from arcbase.envs.spaces import BoxSpace, Continuous, GridAction, MaskSpace

# Finite, so that a state with nothing allowed gives a uniform choice rather than NaN.
RULED_OUT = -1e9


def argmax(scores: Array) -> Array:
    """Over the last axis. As a maximum and a minimum it is vectorised, which XLA's own is not."""
    scores, count = jax.lax.optimization_barrier(jax.lax.stop_gradient(scores)), scores.shape[-1]
    places = np.arange(count, dtype=np.float32)
    first = jnp.where(scores < scores.max(-1, keepdims=True), count - 1, places).min(-1)
    return first.astype(jnp.int32)


def pick(scores: Array, key: Array | None) -> Array:
    """Samples the last axis as logits, or takes the best without a key."""
    if key is None:
        return argmax(scores)
    # One random number a row; `jax.random.categorical` draws one for every entry.
    running = jnp.exp(scores - scores.max(-1, keepdims=True))
    allowed = running > 0
    running = running.cumsum(-1)
    chance = jax.random.uniform(key, (*scores.shape[:-1], 1), maxval=1 - 1e-6)
    return argmax(jnp.float32(allowed & (running > chance * running[..., -1:])))


def _split(key: Array | None) -> Any:
    return (None, None) if key is None else jax.random.split(key)


def at(scores: Array, index: Array) -> Array:
    """scores[b, ..., index[b]], as a sum: its gradient fuses, where a gather's is a scatter."""
    chosen = index.reshape(-1, *(1,) * (scores.ndim - 1)) == np.arange(scores.shape[-1])
    return jnp.where(chosen, scores, 0).sum(-1)


def entropy(log_probs: Array) -> Array:
    return -(jnp.exp(log_probs) * log_probs).sum(-1)


def barrier(logits: Array) -> Array:
    allowed = logits > RULED_OUT / 2
    return -jnp.where(allowed, jax.nn.log_softmax(logits), 0).sum(-1) / jnp.maximum(
        allowed.sum(-1), 1
    )


def second_corners(
    first: Array, corner: Array, inside: Array, single: Array, joint: Array
) -> Array:
    """Each cell's score as a box's second corner: its own, plus those of the cells inside.

    `first` is i32[B], and the others are [B, N]; the last two are the layers of the action mask.
    """
    n = math.isqrt(corner.shape[1])
    lines = np.arange(n)

    def between(start: Array) -> Any:
        """[b, end, line]: whether the line lies from start[b] to end, either way round."""
        return ((lines - start[:, None, None]) * (lines - lines[:, None]) <= 0).astype(jnp.float32)

    inside = inside.reshape(-1, n, n)
    sums = jnp.einsum("brh,bhw,bcw->brc", between(first // n), inside, between(first % n))
    same = first[:, None] == np.arange(n * n)
    allowed = jnp.where(same, single, joint & (joint & same).any(-1, keepdims=True))
    return jnp.where(allowed, corner + sums.reshape(-1, n * n), RULED_OUT)


class Categorical(struct.PyTreeNode):
    """The table alone, which is all of a discrete action, a point, or a box from a flat head."""

    space: Any = struct.field(pytree_node=False)
    table: Array  # f32[B, N, A], RULED_OUT where masked

    # As a policy: the softmax of the table.

    def sample(self, key: Array | None) -> Any:
        """An action; without a key, the likeliest operation and then its likeliest selection."""
        table_key, rest_key = _split(key)
        operation_key, place_key = _split(table_key)
        index = pick(self._operation_scores(), operation_key)
        return self._action(index, pick(at(self.table, index), place_key), rest_key)

    def log_prob(self, action: Any) -> Array:
        return self._entry(action) - jax.nn.logsumexp(self._operation_scores(), -1)

    def entropy(self, action: Any) -> Array:
        """Of the table, plus that of the rest of the selection given the entry in `action`."""
        total = jax.nn.logsumexp(self._operation_scores(), -1)
        return entropy((self.table - total[:, None, None]).reshape(len(total), -1))

    def operation_barrier(self) -> Array:
        """The mean of -log p over the allowed operations."""
        return barrier(self._operation_scores())

    # As action values.

    def best(self) -> Any:
        index = self.table.max(1).argmax(-1)
        return self._action(index, at(self.table, index).argmax(-1), None)

    def best_score(self) -> Array:
        return self.table.max((1, 2))

    def score(self, action: Any) -> Array:
        return self._entry(action)

    def plus(self, value: Array) -> Self:
        """With f32[B] added. A state with nothing allowed has no action to value, and gets that."""
        stuck = self.best_score() < RULED_OUT / 2
        table = jnp.where(stuck[:, None, None], 0, self.table)
        return self.replace(table=table + value[:, None, None])

    def explore(self, action_mask: Array, key: Array, epsilon: Array | float) -> Any:
        """The best action, or with the chance ε a random one."""
        coin_key, action_key = jax.random.split(key)
        explores = jax.random.uniform(coin_key, (len(action_mask),)) < epsilon
        other = random_action(self.space, action_mask, action_key)
        return jax.tree.map(lambda a, b: jnp.where(explores, a, b), other, self.best())

    def as_table(self, values: bool) -> Array:
        """f32[B, cells, A]: action values, or else log-probabilities. A box is its first corner."""
        cells = getattr(self.space, "canvas", 1) ** 2
        table = self.table.reshape(len(self.table), cells, -1, self.table.shape[-1])
        if values:
            return table.max(2)
        return jax.nn.logsumexp(table, 2) - jax.nn.logsumexp(table, (1, 2, 3))[:, None, None]

    def _operation_scores(self) -> Array:
        return jax.nn.logsumexp(self.table, 1)

    def _entry(self, action: Any) -> Array:
        index, place = self._locate(action)
        return at(at(self.table, index), place)

    def _locate(self, action: Any) -> tuple[Array, Array]:
        return jnp.divmod(self.space.flatten(action), self.table.shape[1])

    def _action(self, index: Array, place: Array, key: Array | None) -> Any:
        return self.space.unflatten(index * self.table.shape[1] + place)


class BoxDistribution(Categorical):
    """The table picks the first corner. A second corner scores by itself and by the box's cells."""

    corner: Array  # f32[B, N, A]
    inside: Array  # f32[B, N, A], what each cell adds to a box that holds it
    mask: Array  # bool[B, 2, N, A], as BoxSpace lays it out

    def log_prob(self, action: GridAction) -> Array:
        second = jax.nn.log_softmax(self._second(*self._locate(action)))
        return super().log_prob(action) + at(second, self._second_place(action))

    def entropy(self, action: GridAction) -> Array:
        second = jax.nn.log_softmax(self._second(*self._locate(action)))
        return super().entropy(action) + entropy(second)

    def score(self, action: GridAction) -> Array:
        """Subtracting the best second corner makes the table's entry the maximum over them."""
        second = self._second(*self._locate(action))
        return self._entry(action) + at(second, self._second_place(action)) - largest(second, -1)

    def _second(self, index: Array, first: Array) -> Array:
        masks = (at(self.mask[:, layer], index) > 0 for layer in range(2))
        return second_corners(first, at(self.corner, index), at(self.inside, index), *masks)

    def _second_place(self, action: GridAction) -> Array:
        return action["row2"] * self.space.canvas + action["column2"]

    def _locate(self, action: GridAction) -> tuple[Array, Array]:
        first = action["row1"] * self.space.canvas + action["column1"]
        return self.space.operation_index(action["operation"]), first

    def _action(self, index: Array, place: Array, key: Array | None) -> GridAction:
        n, second = self.space.canvas, pick(self._second(index, place), key)
        corners = (*jnp.divmod(place, n), *jnp.divmod(second, n))
        coordinates = dict(zip(self.space.coordinates, corners, strict=True))
        return {"operation": self.space.operation(index), **coordinates}


class MaskDistribution(Categorical):
    """The table picks the operation (N = 1); each cell is then selected by its own coin."""

    cells: Array  # f32[B, H * W, A], log-odds; RULED_OUT where masked

    def log_prob(self, action: GridAction) -> Array:
        odds = self._odds(action)
        signed = jnp.where(action["selection"].reshape(odds.shape), odds, -odds)
        return super().log_prob(action) + jax.nn.log_sigmoid(signed).sum(-1)

    def entropy(self, action: GridAction) -> Array:
        odds = self._odds(action)
        both = jnp.concatenate([odds, -odds], -1)
        return super().entropy(action) + entropy(jax.nn.log_sigmoid(both))

    def as_table(self, values: bool) -> Array:
        """Of each operation being chosen with each cell among those selected."""
        return jax.nn.log_softmax(self.table) + jax.nn.log_sigmoid(self.cells)

    def _odds(self, action: GridAction) -> Array:
        return at(self.cells, self.space.operation_index(action["operation"]))

    def _locate(self, action: GridAction) -> tuple[Array, Array]:
        index = self.space.operation_index(action["operation"])
        return index, jnp.zeros_like(index)

    def _action(self, index: Array, place: Array, key: Array | None) -> GridAction:
        odds = at(self.cells, index).reshape(-1, self.space.canvas, self.space.canvas)
        selection = odds > 0 if key is None else jax.random.bernoulli(key, jax.nn.sigmoid(odds))
        return {"operation": self.space.operation(index), "selection": selection}


def scores_per_cell(space: Any) -> int:
    """How many scores `cell_distribution` needs for each cell and operation."""
    return {BoxSpace: 3, MaskSpace: 2}.get(type(space), 1)


def cell_distribution(space: Any, scores: list[Array], action_mask: Array) -> Categorical:
    """From `scores_per_cell` arrays of f32[B, H * W, A]."""
    mask = action_mask.reshape(len(action_mask), -1, *scores[0].shape[1:])
    table = jnp.where(mask.any(1), scores[0], RULED_OUT)
    if isinstance(space, BoxSpace):
        return BoxDistribution(space, table, scores[1], scores[2], mask)
    if isinstance(space, MaskSpace):
        cells = jnp.where(mask[:, 0], scores[1], RULED_OUT)
        return MaskDistribution(space, jax.nn.logsumexp(table, 1, keepdims=True), cells)
    return Categorical(space, table)


def flat_distribution(space: Any, scores: Array, action_mask: Array) -> Categorical:
    """From f32[B, size], in the order of `space.flatten`."""
    table = jnp.where(jax.vmap(space.flatten_mask)(action_mask), scores, RULED_OUT)
    num_operations = len(space.operations) if hasattr(space, "operations") else space.size
    return Categorical(space, table.reshape(len(table), num_operations, -1).swapaxes(1, 2))


def random_action(space: Any, action_mask: Array, key: Array) -> Any:
    """An allowed operation, uniformly, and then an allowed selection."""
    batch = len(action_mask)
    if isinstance(space, Continuous):
        return jax.vmap(space.sample)(jax.random.split(key, batch))
    if hasattr(space, "operations"):
        zeros = jnp.zeros((batch, space.canvas**2, len(space.operations)))
        distribution = cell_distribution(space, [zeros] * scores_per_cell(space), action_mask)
    else:
        distribution = flat_distribution(space, jnp.zeros((batch, space.size)), action_mask)
    allowed = distribution.table > RULED_OUT / 2
    shares = -jnp.log(jnp.maximum(allowed.sum(1, keepdims=True), 1))
    return distribution.replace(table=jnp.where(allowed, shares, RULED_OUT)).sample(key)
