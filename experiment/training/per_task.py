"""Training with a policy per task: each on a canvas of its own size, a few at a time.

Tasks of a similar size share a compiled program. An update is a turn for each seed and task, and
a run can stop between any two.
"""

import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.random import fold_in
from jax.sharding import Mesh

from arcbase.agents.sources import ReplayBuffer
from arcbase.envs.arc.canvases import env_on, own_canvas, params_on, states_on
from arcbase.envs.jit import jit
from arcbase.experiment.keys import UPDATES, key_for
from arcbase.experiment.schema import Arch
from arcbase.experiment.training.devices import memory_of, split_among
from arcbase.experiment.training.trainer import CHUNK_SECONDS, TrainState, all_finite
from arcbase.experiment.training.update import Carry, Parts, Totals, update

_USUAL_PAIRS = 4  # Nine tasks in ten have no more demonstrations.


class Size(NamedTuple):
    canvas: int
    max_inputs: int | None


def groups(parts: Parts, own_size: bool) -> dict[Size, list[int]]:
    """The tasks that learn at each size."""
    spec, env = parts.agent.spec, parts.env.unwrapped
    if not (own_size and parts.agent.ignores_canvas) or isinstance(
        parts.agent.source, ReplayBuffer
    ):
        return {Size(env.layout.n, spec.max_inputs): [*range(len(env.tasks))]}
    counts = np.array([max(len(task.demonstrations), len(task.tests)) for task in env.tasks])
    alike = defaultdict(list)
    for place, (task, count) in enumerate(zip(env.tasks, counts, strict=True)):
        canvas = min(own_canvas(task.side), env.layout.n)
        alike[canvas, canvas > 5 and count > _USUAL_PAIRS].append(place)
    return {
        Size(canvas, spec.max_inputs and int(counts[tasks].max())): tasks
        for (canvas, _), tasks in sorted(alike.items())
    }


class TaskTrainer:
    def __init__(self, parts: Parts, mesh: Mesh, state: TrainState, arch: Arch) -> None:
        self._parts, self._mesh, self._num_seeds = parts, mesh, len(state.seed)
        self._turns: list[tuple[Size, int, int]] = []  # each one's seed and task, by their places
        self._shapes: dict[Size, tuple[int, int]] = {}  # of a group: batches, and turns in each
        for size, tasks in groups(parts, arch.own_size).items():
            own = [(size, seed, task) for seed in range(self._num_seeds) for task in tasks]
            at_once = min(len(own), arch.tasks_at_once or self.at_once(size, state))
            self._turns += own
            self._shapes[size] = -(-len(own) // at_once), at_once
        self._chunks = dict.fromkeys(self._shapes, 1)  # in batches

    def compile(self, state: TrainState) -> TrainState:
        for size in self._shapes:
            state, _ = self._take(state, size, [], 0, 1)
        return state

    def train(
        self, state: TrainState, number: int, turns: int, planned: int
    ) -> tuple[TrainState, int, int, bool]:
        """Goes on with update `number`. Gives the updates and turns done, and if all is finite."""
        waiting, began = self._turns[turns:], time.monotonic()
        size = waiting[0][0]
        count = self._chunks[size] * self._shapes[size][1]
        rows = [(seed, task) for own, seed, task in waiting[:count] if own == size]
        state, finite = self._take(state, size, rows, number, planned)
        batches = len(rows) / self._shapes[size][1]
        self._chunks[size] = max(1, int(CHUNK_SECONDS * batches / (time.monotonic() - began)))
        if len(rows) == len(waiting) or not finite:
            return state, number + 1, 0, finite
        return state, number, turns + len(rows), finite

    def share(self, turns: int) -> float:
        """Of the policies, that have had the next update."""
        return turns / len(self._turns)

    def _take(
        self, state: TrainState, size: Size, rows: list[tuple[int, int]], number: int, planned: int
    ) -> tuple[TrainState, bool]:
        batches, at_once = self._shapes[size]
        spare = [(self._num_seeds, 0)] * (batches * at_once - len(rows))  # a seed out of bounds
        padded = np.array(rows + spare, np.int32).reshape(batches, at_once, 2)
        given = self._parts, self._mesh, size, state, padded, -(-len(rows) // at_once)
        state, finite = _train(*given, number, planned)
        return state, bool(finite)

    def at_once(self, size: Size, state: TrainState) -> int:
        """How many policies fill half the free memory. On a CPU one at a time is fastest."""
        if (memory := memory_of(self._mesh.devices.flat[0])) is None:
            return 1
        given = self._parts, self._mesh, size, state, np.zeros((1, 1, 2), np.int32), 0, 0, 1
        needs = _train.lower(*given).compile().memory_analysis()
        return max(
            1, (memory - needs.argument_size_in_bytes) // 2 // (needs.temp_size_in_bytes + 1)
        )


@jit(static="mesh size", donate="state")
def _train(
    parts: Parts,
    mesh: Mesh,
    size: Size,
    state: TrainState,
    rows: np.ndarray | Array,  # i32[batches, at once, 2], of a seed and a task
    count: int,
    number: int,
    planned: int,
) -> tuple[TrainState, Array]:
    """Update `number` of the policies in the first `count` batches, and whether all is finite."""
    one_policy = partial(_update, parts, _at_size(parts, size), jnp.minimum(number / planned, 1))

    def one_batch(index: Array, loop: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
        (state, finite), (seeds, tasks) = loop, jnp.asarray(rows)[index].T
        keys = jax.vmap(_key, (0, None, 0))(state.seed[seeds], number, parts.task_seeds[tasks])
        given = keys, tasks, jax.tree.map(itemgetter((seeds, tasks)), state.carry)
        if len(tasks) == 1:  # Unbatched code is faster.
            results = one_policy(*jax.tree.map(itemgetter(0), given))
            carry, totals = jax.tree.map(itemgetter(None), results)
        else:
            carry, totals = jax.vmap(one_policy)(*given)
        state = state.replace(
            carry=jax.tree.map(lambda x, new: x.at[seeds, tasks].set(new), state.carry, carry),
            totals=jax.tree.map(lambda x, new: x.at[seeds].add(new), state.totals, totals),
        )
        return state, finite & all_finite((totals, carry.agent.params))

    with split_among(mesh):
        return jax.lax.fori_loop(0, count, one_batch, (state, jnp.bool_(True)))


def _key(seed: Array, number: int, task_seed: Array) -> Array:
    return fold_in(fold_in(key_for(seed, UPDATES), number), task_seed)


def _at_size(parts: Parts, size: Size) -> Parts:
    env, params = env_on(parts.env, size.canvas), parts.env_params
    if env != parts.env:
        params = params_on(params, parts.env.unwrapped.layout, env.unwrapped.layout)
    spec = replace(
        parts.agent.spec,
        observation_space=env.observation_space(params),
        action_space=env.action_space(params),
        max_inputs=size.max_inputs,
    )
    return parts.replace(env=env, env_params=params, agent=parts.agent.replace(spec=spec))


def _update(
    whole: Parts, sized: Parts, progress: Array, key: Array, task: Array, carry: Carry
) -> tuple[Carry, Totals]:
    """Between updates, every environment's state is kept on the scenario's canvas."""

    def moved(carry: Carry, old: Parts, new: Parts) -> Carry:
        layouts = old.env.unwrapped.layout, new.env.unwrapped.layout
        return carry if old.env == new.env else carry.replace(env=states_on(carry.env, *layouts))

    own = sized.replace(env_params=sized.env.unwrapped.only_task(sized.env_params, task))
    carry, totals = update(own, key, moved(carry, whole, sized), progress)
    return moved(carry, sized, whole), totals
