"""Points and boxes, chosen in stages, each given those before it.

1. The kind of action: an edit, or one of the operations that concern the whole grid.
2. The cell: for an edit one of the grid, and for resize one of the canvas.
3. For an edit, its operation.
4. For a box, its second corner.

So a cell needs one score where a table has one for every operation, and only the chosen cell is
looked at closely. As a policy each stage is a softmax. As action values, a later stage's scores
count from its best, so that the first stage holds the maximum over all that follow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.agents.heads.distributions import (
    RULED_OUT,
    argmax,
    at,
    barrier,
    entropy,
    pick,
    second_corners,
)
from arcbase.agents.networks.layers import largest
from arcbase.envs.arc.operations import FILLS, Op
from arcbase.envs.spaces import BoxSpace, GridAction

WHOLE_GRID = Op.COPY_INPUT, Op.RESIZE, Op.SUBMIT  # kinds 1 to 3; kind 0 is an edit

type Chooser = Callable[[int, Array, Any], Array]  # of (stage, scores, log of a prior)


class Stage(NamedTuple):
    scores: Array  # f32[B, options], RULED_OUT where masked
    choice: Array  # i32[B]
    counts: Array  # bool[B]: whether this kind of action has the stage


class Autoregressive(struct.PyTreeNode):
    """It has the methods of `Categorical`. N counts the canvas's cells."""

    space: Any = struct.field(pytree_node=False)
    kinds: Array  # f32[B, 4]
    cells: Array  # f32[B, N]
    sizes: Array  # f32[B, N], for resize
    operations: Callable[[Array], Array]  # from a cell, i32[B], to f32[B, A]
    box_scores: Callable[[Array], tuple[Array, Array]] | None  # from an operation's index
    mask: Array  # bool[B, layers, N, A]

    def sample(self, key: Array | None) -> GridAction:
        if key is None:
            return self.best()
        return self._walk(lambda n, scores, _: pick(scores, jax.random.fold_in(key, n)))[1]

    def log_prob(self, action: GridAction) -> Array:
        return _total(self._stages(action), lambda s: at(jax.nn.log_softmax(s.scores), s.choice))

    def entropy(self, action: GridAction) -> Array:
        return _total(self._stages(action), lambda s: entropy(jax.nn.log_softmax(s.scores)))

    def operation_barrier(self) -> Array:
        """Over the kinds, plus over the operations at the likeliest cell."""
        return barrier(self.kinds) + barrier(self._operations_at(argmax(self.cells)))

    def best(self) -> GridAction:
        return self._walk(lambda _, scores, __: argmax(scores))[1]

    def best_score(self) -> Array:
        return self.kinds.max(-1)

    def score(self, action: GridAction) -> Array:
        first, *later = self._stages(action)
        below_best = _total(later, lambda s: at(s.scores, s.choice) - largest(s.scores, -1))
        return at(first.scores, first.choice) + below_best

    def plus(self, value: Array) -> Self:
        stuck = self.best_score() < RULED_OUT / 2
        return self.replace(kinds=jnp.where(stuck[:, None], 0, self.kinds) + value[:, None])

    def explore(self, action_mask: Array, key: Array, epsilon: Array | float) -> GridAction:
        """ε-greedy at each stage by itself, so that a good cell is tried with other operations."""

        def choose(stage: int, scores: Array, prior: Any) -> Array:
            coin_key, pick_key = jax.random.split(jax.random.fold_in(key, stage))
            other = pick(jnp.where(scores > RULED_OUT / 2, prior, RULED_OUT), pick_key)
            explores = jax.random.uniform(coin_key, other.shape) < epsilon
            return jnp.where(explores, other, argmax(scores))

        return self._walk(choose)[1]

    def as_table(self, values: bool) -> Array:
        def relative(scores: Array) -> Array:
            return scores - scores.max(-1, keepdims=True) if values else jax.nn.log_softmax(scores)

        kinds, (batch, count) = self.kinds if values else relative(self.kinds), self.cells.shape
        every = jnp.arange(count)[:, None].repeat(batch, 1)
        operations = jax.vmap(self._operations_at, out_axes=1)(every)
        table = (kinds[:, :1] + relative(self.cells))[..., None] + relative(operations)
        table = jnp.where(operations > RULED_OUT / 2, table, RULED_OUT)
        first_cell = np.where(np.arange(count) == 0, 0, RULED_OUT)
        for kind, operation in enumerate(WHOLE_GRID, 1):
            cells = relative(self.sizes) if operation == Op.RESIZE else first_cell
            scores = (kinds[:, kind, None] + cells)[..., None]
            table = jnp.where(np.equal(self.space.operations, operation), scores, table)
        return table

    def _operations_at(self, cell: Array) -> Array:
        allowed = self.mask[np.arange(len(cell)), :, cell].any(1)
        edits = ~np.isin(self.space.operations, WHOLE_GRID)
        return jnp.where(allowed & edits, self.operations(cell), RULED_OUT)

    def _stages(self, action: GridAction) -> list[Stage]:
        """A loss asks twice for one action's. XLA would merge the two, but not their gradients."""
        asked, stages = vars(self).get("_latest", ((), None))
        if [*map(id, asked)] != [*map(id, action.values())]:
            stages = self._stages_of(action)
            vars(self)["_latest"] = [*action.values()], stages
        return stages

    def _stages_of(self, action: GridAction) -> list[Stage]:
        kind = (action["operation"][:, None] == np.array(WHOLE_GRID)) @ np.arange(1, 4)
        places = [action[name] for name in self.space.coordinates]
        (top, left), (bottom, right), n = places[:2], places[-2:], self.space.canvas
        far = jnp.maximum(top, bottom) * n + jnp.maximum(left, right)  # where a resize ends
        cell = jnp.where(kind == 0, top * n + left, far)
        given = kind, cell, self.space.operation_index(action["operation"]), bottom * n + right
        return self._walk(lambda stage, *_: given[stage])[0]

    def _walk(self, choose: Chooser) -> tuple[list[Stage], GridAction]:
        n = self.space.canvas
        # Exploring tries an edit most of the time, since there is most to learn about those.
        kind = choose(0, self.kinds, np.log([12, 1, 2, 1], dtype=np.float32))
        edits, resizes = kind == 0, kind == 1 + WHOLE_GRID.index(Op.RESIZE)
        cells = jnp.where(resizes[:, None], self.sizes, self.cells)
        cell = jnp.where(edits | resizes, choose(1, cells, 0.0), 0)

        operations = self._operations_at(cell)
        index = choose(2, operations, 0.0)
        stages = [
            Stage(self.kinds, kind, jnp.ones_like(edits)),
            Stage(cells, cell, edits | resizes),
            Stage(operations, index, edits),
        ]
        places = [*jnp.divmod(cell, n)]
        if self.box_scores is not None:
            own = self.mask[np.arange(len(cell)), :, :, index]
            corners = second_corners(cell, *self.box_scores(index), own[:, 0], own[:, 1])
            # Exploring favours small boxes: nearly all large ones do harm, and teach little.
            rows, columns = np.divmod(np.arange(n * n), n)
            distance = abs(rows - places[0][:, None]) + abs(columns - places[1][:, None])
            corner = jnp.where(edits, choose(3, corners, -2.0 * distance), cell)
            stages.append(Stage(corners, corner, edits))
            places += jnp.divmod(corner, n)
        whole = jnp.array([0, *WHOLE_GRID])[kind]
        operation = jnp.where(edits, self.space.operation(index), whole)
        return stages, {
            "operation": operation,
            **dict(zip(self.space.coordinates, places, strict=True)),
        }


def autoregressive(
    space: Any, scores: tuple[Array, Array, Array], *later: Any, grid: Array, action_mask: Array
) -> Autoregressive:
    """Rules out each kind, cell and size that leads to no allowed action. `grid` is int[B, H, W].

    It reads only a few entries of the mask, which is far larger than the observation.
    """
    ids, batch = np.array(space.operations), len(grid)
    mask = action_mask.reshape(batch, 1 + isinstance(space, BoxSpace), -1, len(ids))
    editable, places = (grid >= 0).reshape(batch, -1), np.arange(mask.shape[2])
    corner = (editable * places).max(-1)
    if np.isin(ids, FILLS).sum() < 2:  # Of two colours, a cell can always take one.
        editable &= (mask & ~np.isin(ids, WHOLE_GRID)).any((1, 3))

    def allowed(operation: Op, cell: Any) -> Array:
        return (mask[np.arange(batch), 0, cell] & (ids == operation)).any(-1)

    new_size = (places != corner[:, None]) | allowed(Op.RESIZE, corner)[:, None]
    resizable = new_size.any(-1) & (Op.RESIZE in ids)
    kinds = editable.any(-1), allowed(Op.COPY_INPUT, 0), resizable, allowed(Op.SUBMIT, 0)
    masks = jnp.stack(kinds, -1), editable, new_size
    masked = [jnp.where(*two, RULED_OUT) for two in zip(masks, scores, strict=True)]
    fields: list[Any] = [*masked, *later, mask]
    return Autoregressive(space, *fields)


def _total(stages: list[Stage], term: Callable[[Stage], Array]) -> Array:
    return jnp.stack([jnp.where(stage.counts, term(stage), 0) for stage in stages]).sum(0)
