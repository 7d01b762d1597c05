"""The ARC environment with a newly generated task in every episode."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array

from arcbase.envs.arc import grids
from arcbase.envs.arc.augmentation import Transform
from arcbase.envs.arc.config import Generation
from arcbase.envs.arc.environment import ArcEnv, ArcParams, ArcState
from arcbase.envs.arc.rewards import RewardWeights
from arcbase.envs.generated.generator import NUM_PAIRS, GeneratedTask, Generator, make_generator
from arcbase.envs.generated.programs import LEVEL_CYCLES
from arcbase.envs.generated.sets import tasks_of
from arcbase.envs.hashing import between, permutation, seed_of, uniform, words
from arcbase.envs.interface import TimeStep
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.scenarios import MAX_SAMPLE

_MAX_TASKS = 2**31 - 1


class Replay(struct.PyTreeNode):
    tasks: Array  # i32[K]
    thresholds: Array  # f32[K], their cumulative probabilities
    chance: Array  # f32, that an episode takes one of them and not a new task


class EndlessParams(ArcParams):
    """It has no pair table."""

    top_level: Array  # i32, above which no new task is drawn
    replay: Replay | None = None


@dataclass(frozen=True, kw_only=True)
class EndlessEnv(ArcEnv):
    """A task is a function of its number. An episode plays any of its pairs, and shows others."""

    generator: Generator
    num_tasks: int | None  # The numbers are below this.
    costly_reset = True

    @property
    def level(self) -> int:
        return len(self.generator.groups)

    def first_params(self, reward: RewardWeights) -> EndlessParams:
        return EndlessParams(None, reward, jnp.int32(self.level))  # type: ignore[arg-type]

    def level_of(self, task: Array) -> Array:
        cycle = LEVEL_CYCLES[self.level]
        return jnp.array(cycle)[task % len(cycle)]

    def generate(self, task: Array) -> GeneratedTask:
        return self.generator.task(task, self.level_of(task) - 1)

    def reset(
        self, key: Array, params: Any, episode_index: Array | None = None
    ) -> tuple[ArcState, TimeStep]:
        """`episode_index` is a task's number."""
        task_seed, order_seed, count_seed = words(seed_of(key), 3)
        task = self._draw(task_seed, params) if episode_index is None else jnp.int32(episode_index)
        inputs, outputs, _ = self.generate(task)
        pairs = jnp.stack([inputs, outputs], 1)[permutation(order_seed, NUM_PAIRS)]
        own = (grids.pack(self.layout, grid) for grid in pairs[0])
        state = self._first_state(key, task, Transform(None, None), *own)
        if self.channels.contextual:
            slots, most = np.arange(self.context_pairs), min(self.context_pairs, NUM_PAIRS - 1)
            shown = slots < between(count_seed, min(2, most), most)
            grids_shown = jnp.where(shown[:, None, None, None], pairs[1 + slots % most], -1)
            state = state.replace(
                context_grids=grids_shown.reshape(-1, *inputs.shape[1:]).transpose(1, 2, 0)
            )
        return state, self._first_timestep(state, params)

    def weighted(self, params: Any, weights: Array) -> EndlessParams:
        return self.replaying(params, jnp.arange(len(weights)), weights, 1.0)

    def replaying(self, params: Any, tasks: Array, weights: Array, chance: Any) -> EndlessParams:
        """With that chance an episode takes one of these tasks, unless their weights are all 0."""
        totals = jnp.cumsum(weights)
        chance = jnp.where(totals[-1] > 0, jnp.float32(chance), 0)
        return params.replace(replay=Replay(tasks, totals / totals[-1], chance))

    def trained_on(self, params: Any) -> Sequence[Task]:
        """Without `num_tasks` it draws none of those that can be written out."""
        count = min(self.num_tasks or 0, MAX_SAMPLE)
        made = tasks_of(self.generator, "", count) if count else ()
        return [Task(task.name, task.demonstrations + task.tests, ()) for task in made]

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        return super().summarise(means) | {"level": means["level"]}

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "task_hash": self.generator.digest(),
            "num_tasks": self.num_tasks,
        }

    def _draw(self, seed: Array, params: EndlessParams) -> Array:
        """A place in the cycle of levels, and then one of the tasks that have that place."""
        drawn, cycle = words(seed, 4), np.array(LEVEL_CYCLES[self.level])
        limit, places = self.num_tasks or _MAX_TASKS, np.arange(len(cycle))
        allowed = jnp.cumsum((params.top_level >= cycle) & (places < limit))
        place = (allowed <= between(drawn[0], 0, allowed[-1] - 1)).sum()
        count = (limit - 1 - place) // len(cycle) + 1
        task = place + len(cycle) * ((drawn[1] >> 1).astype(jnp.int32) % count)
        if self.num_tasks is None:  # No record says which were drawn, so none can be a sample.
            task += MAX_SAMPLE * (task < MAX_SAMPLE)
        if (replay := params.replay) is None:
            return task
        again = replay.tasks[jnp.searchsorted(replay.thresholds, uniform(drawn[2]), side="right")]
        return jnp.where(uniform(drawn[3]) < replay.chance, again, task)

    def _task(self, state: ArcState, params: Any) -> Array:
        return state.pair

    def _context_grids(self, state: ArcState, params: Any) -> Array:
        assert state.context_grids is not None
        return state.context_grids

    def _timestep(self, state: ArcState, *args: Any) -> TimeStep:  # type: ignore[override]
        timestep = super()._timestep(state, *args)
        metrics = timestep.extras["episode_metrics"] | {"level": self.level_of(state.pair)}
        return timestep.replace(extras=timestep.extras | {"episode_metrics": metrics})


def endless_env(level: int, settings: Generation, **fields: Any) -> EndlessEnv:
    generator = make_generator(level, settings.primitives, fields["layout"].n)
    return EndlessEnv(**fields, generator=generator, num_tasks=settings.num_tasks)
