"""A scenario's demonstration pairs, and then its test inputs, as device arrays.

A pair without an output has an empty grid as its target. A scenario's test pairs are given so.
"""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.boards import Layout, settle
from arcbase.envs.arc.grids import Grid
from arcbase.envs.hashing import mix, seed_of, uniform, words
from arcbase.envs.tasks.files import Task, padded

_CHUNK = 2**14  # pairs


class PairTable(struct.PyTreeNode):
    """P pairs and K tasks, padded so that scenarios of a similar size share a compiled program."""

    inputs: Grid  # [P]; the last is always an empty grid, which fills unused context slots
    outputs: Grid  # [P]
    context_rows: Array  # i32[P, slots], other pairs of the same task
    task: Array  # i32[P]
    first_pair: Array  # i32[K]
    num_pairs: Array  # i32[K]
    num_tasks: Array  # i32
    thresholds: Array | None  # f32[K], cumulative task probabilities; None if they are equal

    def draw(self, key: Array) -> Array:
        """A task by its weight, then one of its pairs."""
        task_chance, pair_chance = _two_uniforms(key)
        if self.thresholds is None:
            task = (task_chance * self.num_tasks).astype(jnp.int32)
        else:
            task = jnp.searchsorted(self.thresholds, task_chance, side="right")
        task = settle(task)
        first, count = settle((_row(self.first_pair, task), _row(self.num_pairs, task)))
        return settle(first + (pair_chance * count).astype(jnp.int32))

    def draw_context_rows(self, seed: Array, pair: Array) -> Array:
        """Like a row of `context_rows`, but any of the task's other pairs, in any order."""
        # After `only_task` there is one task, to which the index is clipped.
        task, slots = self.task[pair], np.arange(self.context_rows.shape[1])
        first, count = (x.at[task].get(mode="clip") for x in (self.first_pair, self.num_pairs))
        own = jnp.minimum(pair - first, count)  # A test input comes after the demonstrations.
        left = count - (own < count) - slots
        # Each slot draws a place among those left, and then steps over the ones taken before it.
        places = (uniform(words(seed, len(slots))) * left).astype(jnp.int32)
        for slot in reversed(slots[:-1]):
            places += (slots > slot) & (places >= places[slot])
        places += places >= own
        return jnp.where(left > 0, first + places, len(self.task) - 1)

    def only_task(self, task: Array) -> "PairTable":
        first, count = self.first_pair[task][None], self.num_pairs[task][None]
        return self.replace(first_pair=first, num_pairs=count, num_tasks=1, thresholds=None)

    def weighted(self, weights: Array) -> "PairTable":
        """With each task's chance multiplied by its weight. If that leaves none, it stays."""
        given = jnp.ones(len(weights))
        if self.thresholds is not None:
            given = jnp.diff(self.thresholds[: len(weights)], prepend=0)
        totals = jnp.cumsum(given * jnp.where(given @ weights > 0, weights, 1))
        return self.replace(thresholds=totals / totals[-1])

    def grids_of(self, pair: Array) -> tuple[Grid, Grid]:
        return settle(jax.tree.map(lambda column: _row(column, pair), (self.inputs, self.outputs)))


def build_table(
    layout: Layout, tasks: Sequence[Task], weights: np.ndarray | None, slots: int = 5
) -> PairTable:
    counts = np.array([len(task.demonstrations) for task in tasks], np.int32)
    firsts = (np.cumsum(counts) - counts).astype(np.int32)
    # Each row's task, its place among that task's demonstrations, and its pair.
    listed = [(k, i, p) for k, t in enumerate(tasks) for i, p in enumerate(t.demonstrations)]
    listed += [(k, -1, p) for k, t in enumerate(tasks) for p in t.tests]
    rows, task_rows = _rounded_up(len(listed) + 1), _rounded_up(len(tasks))

    context_rows = np.full((rows, slots), rows - 1, np.int32)
    owners = np.zeros(rows, np.int32)
    for row, (task, index, _) in enumerate(listed):
        leading = range(min(counts[task], slots + 1))
        others = [firsts[task] + other for other in leading if other != index][:slots]
        context_rows[row, : len(others)], owners[row] = others, task

    def per_task(values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, task_rows - len(tasks)), mode="edge")

    thresholds = None
    if weights is not None:
        totals = np.cumsum(weights)
        thresholds = per_task((totals / totals[-1]).astype(np.float32))
    inputs, outputs = (_packed(layout, [p[side] for *_, p in listed], rows) for side in (0, 1))
    columns = per_task(firsts), per_task(counts), np.int32(len(tasks)), thresholds
    return PairTable(*jax.device_put((inputs, outputs, context_rows, owners, *columns)))


def _packed(layout: Layout, listed: Sequence[np.ndarray | None], rows: int) -> Grid:
    """A few at a time: plain, a canvas for each of RE-ARC's pairs would take gigabytes."""
    parts, listed = [], [*listed, *[None] * (rows - len(listed))]
    for first in range(0, rows, _CHUNK):
        cells = np.array([padded(grid, layout.n) for grid in listed[first : first + _CHUNK]])
        parts.append(grids.pack(layout, cells))
    return jax.tree.map(lambda *each: jax.device_put(np.concatenate(each)), *parts)


def _row(column: Array, index: Array) -> Array:
    return column.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _two_uniforms(key: Array) -> tuple[Array, Array]:
    """Two numbers in [0, 1), from MurmurHash3's finaliser.

    Auto-reset draws a pair at every step, and on a CPU `jax.random` takes longer than the step.
    """
    first = seed_of(key)
    return uniform(first), uniform(mix(first + jax.random.key_data(key)[1] + 1))


def _rounded_up(count: int) -> int:
    return min(max(16, 1 << (count - 1).bit_length()), -(-count // _CHUNK) * _CHUNK)
