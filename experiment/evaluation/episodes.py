"""Plays every case of an environment to its end, and averages what happened."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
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
from arcbase.experiment.training.trainer import EVALUATIONS, key_for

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
    settings, names = setup.config.evaluation, setup.eval_env.episode_names()
    greedy = settings.policy == "greedy"
    every = np.arange(len(names)).repeat(1 if greedy else settings.episodes)
    wanted = np.array(cases) if cases else every
    return play_cases(setup, params, seed, wanted, [names[case] for case in wanted], greedy)


def play_cases(
    setup: Setup, params: Any, seed: int, cases: np.ndarray, tasks: Sequence[str], greedy: bool
) -> Iterator[Episodes]:
    """One episode of each case, in order. `tasks` has the name of each one's task."""
    env, spec = setup.eval_env, setup.agent.spec
    spans = [(0, len(cases))]
    if spec.num_policies:
        starts = [i for i in range(len(tasks)) if i == 0 or tasks[i] != tasks[i - 1]]
        spans = list(pairwise([*starts, len(tasks)]))
    places = {name: place for place, name in enumerate(dict.fromkeys(env.episode_names()))}
    fits = max(1, _VALUES_PER_BATCH // math.prod(spec.observation_space.shape))
    size = 4 if spec.num_policies else max(16, 1 << (len(cases) - 1).bit_length())
    size = min(size, 1 << (fits.bit_length() - 1))
    for start, stop in spans:
        own = (
            jax.tree.map(itemgetter(places[tasks[start]]), params) if spec.num_policies else params
        )
        for first in range(start, stop, size):
            batch = cases[first : min(first + size, stop)].astype(np.int32)
            padded = np.pad(batch, (0, size - len(batch)), mode="edge")
            played = _play(
                env, greedy, setup.eval_params, setup.agent, own, padded, np.uint32(seed), first
            )
            yield jax.tree.map(itemgetter(slice(len(batch))), jax.device_get(played))


class Scoreboard:
    """Collects episodes' metrics, and averages them over all episodes and over each task's."""

    def __init__(self, env: Environment) -> None:
        self._env, self._names = env, env.episode_names()
        self._by_task: dict[str, list[dict[str, float]]] = defaultdict(list)
        self.test_scores: Mapping[str, Scores] = {}  # by task, once the test pairs are scored

    def add(self, episodes: Episodes) -> None:
        for index, case in enumerate(episodes.case):
            metrics = {name: float(values[index]) for name, values in episodes.metrics.items()}
            self._by_task[self._names[case]].append(metrics)

    def overall(self) -> Scores:
        tests = _mean([*self.test_scores.values()]) if self.test_scores else {}
        return tests | self._summarise([row for rows in self._by_task.values() for row in rows])

    def per_task(self) -> dict[str, Scores]:
        return {
            task: self.test_scores.get(task, {}) | self._summarise(rows)
            for task, rows in self._by_task.items()
        }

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
    steps, policy = env.max_episode_steps, agent.policy(params, timestep.observation, greedy)

    def blank(like: Array, length: int) -> Array:
        return jnp.zeros((length, *like.shape), like.dtype)

    def write(log: Any, t: Array | int, now: Any) -> Any:
        return jax.tree.map(lambda log, now: log.at[t].set(now), log, now)

    seen = timestep.observation
    actions = jax.eval_shape(jax.vmap(agent.spec.action_space.sample), keys)
    record = Episodes(
        cases,
        write(jax.tree.map(partial(blank, length=steps + 1), seen), 0, seen),
        jax.tree.map(partial(blank, length=steps), actions),
        blank(timestep.reward, steps),
        timestep.extras["episode_metrics"],
    )

    def step(loop: tuple) -> tuple:
        t, over, state, record = loop
        observation, action_mask = jax.vmap(env.observe, (0, None))(state, env_params)
        key = jax.random.fold_in(action_key, t)
        action = policy(t, observation, action_mask, key)
        state, timestep = jax.vmap(env.step, (0, 0, None))(state, action, env_params)
        metrics = timestep.extras["episode_metrics"]
        record = Episodes(
            cases,
            write(record.observation, t + 1, timestep.observation),
            write(record.action, t, action),
            write(record.reward, t, timestep.reward),
            jax.tree.map(partial(jnp.where, over), record.metrics, metrics),
        )
        return t + 1, over | timestep.last(), state, record

    loop = 0, jnp.zeros(len(cases), bool), state, record
    record = jax.lax.while_loop(lambda loop: (loop[0] < steps) & ~loop[1].all(), step, loop)[3]
    observation, action, reward = jax.tree.map(lambda x: x.swapaxes(0, 1), record[1:4])
    return Episodes(cases, observation, action, reward, record.metrics)
