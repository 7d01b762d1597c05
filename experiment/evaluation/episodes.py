"""Plays an evaluation's episodes to their ends."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.interface import Agent, Params, PolicyState
from arcbase.agents.learner import Learner
from arcbase.agents.networks.cropping import is_worth_cropping
from arcbase.envs.arc import grids
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import Op
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.envs.interface import Action, Environment, EnvParams, EnvState, Obs, TimeStep
from arcbase.envs.jit import jit
from arcbase.envs.tasks.scenarios import Scenario
from arcbase.experiment.evaluation.loops import Loop, first_loop, skip_rounds
from arcbase.experiment.keys import EVALUATIONS, key_for
from arcbase.experiment.schema import Evaluation
from arcbase.solvers.interface import TaskSolver

_VALUES_PER_BATCH = 100_000  # of observations: bounds memory, and the wait after a signal
_GPU_FACTOR = 64


class Episodes(NamedTuple):
    """E episodes. If their steps were recorded, those past an episode's length mean nothing."""

    episode_index: Any  # i32[E], in `episode_names`
    metrics: dict[str, Any]  # [E]
    outcome: Any = None  # where they ended: on ARC int8[E, H, W], or else extras["outcome"]
    observation: Obs = None  # [E, T + 1, ...], before the first step and after each
    action_mask: Any = None  # [E, T + 1, ...], outside ARC, where the actions do not determine it
    action: Action = None  # [E, T, ...], on ARC as the bare environment got it
    reward: Any = None  # f32[E, T]
    outcomes: Any = None  # [E, T + 1, ...]


class _Batch(NamedTuple):
    """B episodes under way."""

    over: Array  # bool[B]
    episodes: Episodes  # with the latest step, and no axis T
    state: EnvState
    policy_state: PolicyState
    loop: Loop | None


@dataclass(frozen=True)
class Evaluator:
    env: Environment
    env_params: EnvParams
    agent: Agent
    settings: Evaluation
    scenario: Scenario | None  # None outside ARC
    per_task: bool  # If so, the parameters have an axis of tasks.
    tests: "Evaluator | None" = None  # if test inputs need a larger canvas or more demonstrations

    @property
    def for_tests(self) -> "Evaluator":
        return self.tests or self

    def play(self, params: Params, seed: int, record: bool = True) -> Iterator[Episodes]:
        """The evaluation's episodes, a few at a time."""
        names, greedy = self.env.episode_names(), self.settings.policy == "greedy"
        indices = np.arange(len(names)).repeat(1 if greedy else self.settings.episodes)
        return self.play_these(params, seed, indices, [names[i] for i in indices], greedy, record)

    def play_these(
        self,
        params: Params,
        seed: int,
        indices: np.ndarray,
        tasks: Sequence[str],
        greedy: bool,
        record: bool = True,
        draw: int = 0,
    ) -> Iterator[Episodes]:
        """An episode for each index, whose task `tasks` names. Recorded ones come in order.

        Another `draw` gives other samples.
        """
        env, size = self.env, self._batch_size(len(indices), greedy)
        starts = [i for i in range(1, len(tasks)) if self.per_task and tasks[i] != tasks[i - 1]]
        places = {name: place for place, name in enumerate(dict.fromkeys(env.episode_names()))}

        def batches(own: Params, start: int, stop: int) -> Iterator[tuple[_Batch, Array, int]]:
            for first in range(start, stop, size):
                chosen = indices[first : min(first + size, stop)].astype(np.int32)
                padded = np.pad(chosen, (0, size - len(chosen)), mode="edge")
                agent, known = self.agent, own
                if isinstance(agent, TaskSolver):  # Its programs run on the host.
                    agent, known = agent.for_inputs(own, [self._inputs[i] for i in padded])
                given = self.env_params, agent, known, padded, np.uint32(seed)
                batch, key = _begin(env, *given, first + draw * len(indices))
                yield batch, key, len(chosen)

        for start, stop in pairwise([0, *starts, len(tasks)] if tasks else []):
            own = params
            if self.per_task:
                own = jax.tree.map(itemgetter(places[tasks[start]]), params)
            play = partial(_play, env, greedy, self.env_params, self.agent, jax.device_put(own))
            if greedy and not record:
                yield from _refilling(play, batches(own, start, stop), size)
                continue
            for batch, key, count in batches(own, start, stop):
                if record:
                    yield self._recording(play, batch, key, slice(count))
                else:
                    yield _rows(_ends(play(batch, key)), slice(count))

    def compile(self, params: Params, seed: int) -> None:
        """By playing no step, so that another thread can do it before it is needed."""
        greedy, count = self.settings.policy == "greedy", len(self.env.episode_names())
        size = self._batch_size(count * (1 if greedy else self.settings.episodes), greedy)
        given = self.env_params, self.agent, params
        batch, key = _begin(self.env, *given, np.zeros(size, np.int32), np.uint32(seed), 0)
        _play(self.env, greedy, *given, batch, key, stop=0)

    @cached_property
    def _inputs(self) -> list[np.ndarray]:
        """On ARC, by episode index: those of the demonstrations, and then of the test pairs."""
        tasks = self.env.unwrapped.tasks  # type: ignore[attr-defined]
        shown = [pair.input for task in tasks for pair in task.demonstrations]
        return shown + [pair.input for task in tasks for pair in task.tests]

    def _batch_size(self, count: int, greedy: bool) -> int:
        more = 1 if jax.default_backend() == "cpu" else _GPU_FACTOR
        if isinstance(self.env.unwrapped, TaskEnv):  # A planner makes batches of its own.
            return 1 if self.agent.uses_env_model else 16 * more
        space = self.agent.spec.action_space
        if greedy and isinstance(self.agent, Learner) and self.agent.ignores_canvas:
            # Its memory follows the chunks. Sampled batches stay: their keys go by their size.
            more *= 4 if is_worth_cropping(getattr(space, "canvas", 0)) else 1
        fits = max(
            1, more * _VALUES_PER_BATCH // math.prod(self.agent.spec.observation_space.shape)
        )
        size = 4 if self.per_task else max(16, 1 << (count - 1).bit_length())
        size = 16 if self.agent.uses_env_model else size  # A planner's padding would cost much.
        return min(size, 1 << (fits.bit_length() - 1))

    def _recording(
        self, play: Callable[..., _Batch], batch: _Batch, key: Array, rows: slice
    ) -> Episodes:
        """A step at a time, so that the compiled program need not hold whole episodes."""

        def latest() -> Episodes:
            masks = None if self.scenario else batch.episodes.action_mask
            step = batch.episodes._replace(episode_index=None, metrics={})
            return jax.tree.map(
                lambda x: np.asarray(x)[rows].copy(), step._replace(action_mask=masks)
            )

        steps = [latest()]
        while not np.asarray(batch.over).all():
            batch = play(batch, key, first=len(steps) - 1, stop=len(steps))
            steps.append(latest())
        whole = jax.tree.map(lambda *each: np.stack(each, 1), *steps)
        action, reward = jax.tree.map(lambda x: x[:, 1:], (whole.action, whole.reward))
        steps_taken = whole.observation, whole.action_mask, action, reward, whole.outcome
        return Episodes(*_rows(_ends(batch), rows)[:3], *steps_taken)


def _refilling(
    play: Callable[..., _Batch], batches: Iterator[tuple[_Batch, Array, int]], size: int
) -> Iterator[Episodes]:
    """New episodes take the rows of those that end, so one that loops holds no others up."""
    running, key, count = next(batches)
    busy = np.arange(size) < count
    for waiting, key, count in batches:
        taken = 0
        while taken < count:
            if busy.all():
                running = play(running, key, may_leave=size * 3 // 4)
                busy = ~np.asarray(running.over)
                yield _rows(_ends(running), ~busy)
            rows = np.where(busy, size, taken + np.cumsum(~busy) - 1)
            running = _replaced(running, waiting, np.where(rows < count, rows, -1))
            taken, busy = taken + int((rows < count).sum()), busy | (rows < count)
    yield _rows(_ends(play(running, key)), busy)


def _ends(batch: _Batch) -> Episodes:
    return jax.device_get(Episodes(*batch.episodes[:3]))


def _rows(episodes: Episodes, rows: slice | np.ndarray) -> Episodes:
    return jax.tree.map(itemgetter(rows), episodes)


@jit()
def _replaced(running: _Batch, waiting: _Batch, rows: np.ndarray) -> _Batch:
    """Where `rows` is not -1, with that row of `waiting`."""

    def choose(old: Array, new: Array) -> Array:
        return jnp.where(rows.reshape(-1, *[1] * (old.ndim - 1)) < 0, old, new[rows])

    return jax.tree.map(choose, running, waiting)


@jit(static="env")
def _begin(
    env: Environment,
    env_params: EnvParams,
    agent: Agent,
    params: Params,
    indices: Any,
    seed: Any,
    first: int,
) -> tuple[_Batch, Array]:
    """A program apart, since a policy's first state can be slow to compile and suits both plays."""
    reset_key, action_key = jax.random.split(jax.random.fold_in(key_for(seed, EVALUATIONS), first))
    keys, space = jax.random.split(reset_key, len(indices)), agent.spec.action_space
    state, timestep = jax.vmap(env.reset, (0, None, 0))(keys, env_params, indices)
    metrics, outcome = timestep.extras["episode_metrics"], _outcome(env, state, timestep)
    if isinstance(bare := env.unwrapped, ArcEnv):
        metrics, space = metrics | {"no_ops": jnp.zeros(len(keys))}, bare.action_space(env_params)
    action = jax.tree.map(jnp.zeros_like, jax.eval_shape(jax.vmap(space.sample), keys))
    latest = timestep.observation, timestep.action_mask, action, timestep.reward
    policy_state = agent.initial_state(params, timestep.observation, False)
    over = jnp.zeros(len(keys), bool)
    position, loop = env.position(state), None
    if position is not None and policy_state is None and isinstance(agent, Learner):
        loop = first_loop(position, metrics)
    batch = _Batch(over, Episodes(indices, metrics, outcome, *latest), state, policy_state, loop)
    # A weak type would change in the first step, and compile `_play` a second time.
    return jax.tree.map(lambda x: jnp.asarray(x, jnp.asarray(x).dtype), batch), action_key


def _outcome(env: Environment, state: EnvState, timestep: TimeStep) -> Any:
    if not isinstance(bare := env.unwrapped, ArcEnv):
        return timestep.extras.get("outcome")
    return jax.vmap(partial(grids.unpack, bare.layout))(env.unwrapped_state(state).grid)


def _play(*given: Any, first: int = 0, stop: int = 2**30, may_leave: int = 0) -> _Batch:
    """Steps `first` to `stop`, or until at most `may_leave` episodes are under way."""
    given += (first, stop, may_leave)
    return _steps(*given)


@jit(static="env greedy")
def _steps(
    env: Environment,
    greedy: bool,
    env_params: EnvParams,
    agent: Agent,
    params: Params,
    batch: _Batch,
    key: Array,
    first: int,
    stop: int,
    may_leave: int,
) -> _Batch:
    def step(carry: tuple[Array, _Batch]) -> tuple[Array, _Batch]:
        t, (over, before, state, policy_state, loop) = carry
        seen = before.observation, before.action_mask
        policy_state, action = agent.at(env, state, env_params).play_with_state(
            params, policy_state, *seen, jax.random.fold_in(key, t), greedy
        )
        state, timestep = jax.vmap(env.step, (0, 0, None))(state, action, env_params)
        metrics, outcome = timestep.extras["episode_metrics"], _outcome(env, state, timestep)
        if isinstance(env.unwrapped, ArcEnv):
            action = jax.vmap(env.unwrapped_action, (0, None))(action, env_params)
            meant = ~jnp.isin(action["operation"], np.array([Op.SUBMIT, Op.COPY]))
            no_op = meant & (outcome == before.outcome).all((1, 2))
            skipped = 0 if loop is None else loop.skipped["no_ops"]
            metrics = metrics | {"no_ops": before.metrics["no_ops"] - skipped + no_op}
        if greedy and loop is not None:
            limit, going_on = env.max_episode_steps, ~over & ~timestep.last()
            given = loop, env.position(state), metrics, limit, going_on & (stop > limit)
            loop, metrics = jax.vmap(skip_rounds, (0, 0, 0, None, 0))(*given)
            metrics["was_truncated"] |= going_on & (metrics["episode_length"] >= limit)
        kept = partial(jax.vmap(jnp.where), over)
        metrics, outcome = jax.tree.map(kept, before[1:3], (metrics, outcome))
        action = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), action, before.action)
        latest = timestep.observation, timestep.action_mask, action, timestep.reward
        after = Episodes(before.episode_index, metrics, outcome, *latest)
        over |= timestep.last() | (metrics["episode_length"] >= env.max_episode_steps)
        return t + 1, _Batch(over, after, state, policy_state, loop)

    def unfinished(carry: tuple[Array, _Batch]) -> Array:
        return (carry[0] < stop) & ((~carry[1].over).sum() > may_leave)

    return jax.lax.while_loop(unfinished, step, (jnp.int32(first), batch))[1]
