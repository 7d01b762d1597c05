"""Plays every case of an environment to its end, and averages what happened."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.interface import Agent
from arcbase.envs.interface import Environment
from arcbase.experiment.compiling import jit
from arcbase.experiment.setup import Setup
from arcbase.experiment.trainer import EVALUATIONS, key_for

_VALUES_PER_BATCH = 100_000  # of observations: bounds memory, and the wait after a signal

type Scores = dict[str, float | None]


class Episodes(NamedTuple):
    """E episodes. Entries past `metrics["episode_length"]` mean nothing."""

    case: Any  # i32[E]
    observation: Any  # [E, T + 1, ...], before the first step and after each
    action: Any  # [E, T, ...]
    reward: Any  # f32[E, T]
    metrics: dict[str, Any]  # [E]


def play(setup: Setup, params: Any, seed: int, cases: Sequence[int] = ()) -> Iterator[Episodes]:
    """The evaluation's episodes, or one episode of each of `cases`, a batch at a time."""
    settings, env = setup.config.evaluation, setup.eval_env
    greedy = settings.policy == "greedy"
    every = np.arange(len(env.case_names())).repeat(1 if greedy else settings.episodes)
    wanted = np.array(cases) if cases else every
    fits = max(1, _VALUES_PER_BATCH // math.prod(setup.agent.spec.observation_space.shape))
    size = min(1 << (fits.bit_length() - 1), max(16, 1 << (len(every) - 1).bit_length()))
    for first in range(0, len(wanted), size):
        batch = wanted[first : first + size].astype(np.int32)
        padded = np.pad(batch, (0, size - len(batch)), mode="edge")
        played = _play(
            env, greedy, setup.eval_params, setup.agent, params, padded, np.uint32(seed), first
        )
        yield jax.tree.map(itemgetter(slice(len(batch))), jax.device_get(played))


class Scoreboard:
    """Collects episodes' metrics, and averages them over all episodes and over each task's."""

    def __init__(self, env: Environment) -> None:
        self._env, self._names = env, env.case_names()
        self._by_task: dict[str, list[dict[str, float]]] = defaultdict(list)

    def add(self, episodes: Episodes) -> None:
        for index, case in enumerate(episodes.case):
            metrics = {name: float(values[index]) for name, values in episodes.metrics.items()}
            self._by_task[self._names[case]].append(metrics)

    def overall(self) -> Scores:
        return self._summarise([row for rows in self._by_task.values() for row in rows])

    def per_task(self) -> dict[str, Scores]:
        return {task: self._summarise(rows) for task, rows in self._by_task.items()}

    def _summarise(self, rows: list[dict[str, float]]) -> Scores:
        means = {name: math.fsum(row[name] for row in rows) / len(rows) for name in rows[0]}
        return self._env.summarise(means)


def combine_seeds(boards: Mapping[int, Scoreboard]) -> dict[str, Any]:
    """The means over seeds as top-level keys, then the scores of each seed and of each task."""
    per_seed = {str(seed): board.overall() for seed, board in boards.items()}
    tasks = {str(seed): board.per_task() for seed, board in boards.items()}
    names = next(iter(tasks.values()))
    return _mean([*per_seed.values()]) | {
        "per_seed": per_seed,
        "per_task": {name: _mean([each[name] for each in tasks.values()]) for name in names},
        "per_seed_and_task": tasks,
    }


def _mean(rows: Sequence[Scores]) -> dict[str, Any]:
    """Each metric's mean over the rows in which it is defined."""
    defined = {name: [row[name] for row in rows if row[name] is not None] for name in rows[0]}
    return {name: float(np.mean(np.array(v))) if v else None for name, v in defined.items()}


@jit(static_argnames=("env", "greedy"))
def _play(
    env: Environment,
    greedy: bool,
    env_params: Any,
    agent: Agent,
    params: Any,
    cases: Any,
    seed: Any,
    first: int,
) -> Episodes:
    reset_key, action_key = jax.random.split(jax.random.fold_in(key_for(seed, EVALUATIONS), first))
    keys = jax.random.split(reset_key, len(cases))
    state, timestep = jax.vmap(env.reset, (0, None, 0))(keys, env_params, cases)
    steps = env.max_episode_steps

    def blank(like: Array, length: int) -> Array:
        return jnp.zeros((length, *like.shape), like.dtype)

    actions = jax.eval_shape(jax.vmap(agent.spec.action_space.sample), keys)
    record = Episodes(
        cases,
        blank(timestep.observation, steps + 1).at[0].set(timestep.observation),
        jax.tree.map(partial(blank, length=steps), actions),
        blank(timestep.reward, steps),
        timestep.extras["episode_metrics"],
    )

    def step(loop: tuple) -> tuple:
        t, over, state, record = loop
        observation, action_mask = jax.vmap(env.observe, (0, None))(state, env_params)
        key = jax.random.fold_in(action_key, t)
        action = agent.play(params, observation, action_mask, key, greedy)
        state, timestep = jax.vmap(env.step, (0, 0, None))(state, action, env_params)
        metrics = timestep.extras["episode_metrics"]
        record = Episodes(
            cases,
            record.observation.at[t + 1].set(timestep.observation),
            jax.tree.map(lambda log, now: log.at[t].set(now), record.action, action),
            record.reward.at[t].set(timestep.reward),
            jax.tree.map(partial(jnp.where, over), record.metrics, metrics),
        )
        return t + 1, over | timestep.last(), state, record

    loop = 0, jnp.zeros(len(cases), bool), state, record
    record = jax.lax.while_loop(lambda loop: (loop[0] < steps) & ~loop[1].all(), step, loop)[3]
    observation, action, reward = jax.tree.map(lambda x: x.swapaxes(0, 1), record[1:4])
    return Episodes(cases, observation, action, reward, record.metrics)
