"""Batch sources that hold a data set. Each gives a `Transition` of `shape`, as a rollout is."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.agents.sources import BatchSource, Transition
from arcbase.envs.arc.pair_table import PairTable
from arcbase.envs.interface import Action, EnvParams, EnvState
from arcbase.envs.rows import update_rows
from arcbase.envs.tasks.files import Pair


@dataclass(frozen=True)
class Origin:
    """What a run records of the episodes that it learns from."""

    digest: str
    pairs: Sequence[Pair] | None = field(compare=False)  # that they teach; None if unknown


class Recorded(BatchSource, struct.PyTreeNode):
    """As it stands it holds no steps, which is enough to score a saved policy."""

    unit = "recorded steps"
    needs_rollouts = False
    shape: tuple[int, int] = struct.field(pytree_node=False)
    origin: Origin | None = struct.field(pytree_node=False)


class RecordedSteps(Recorded):
    """Draws steps that are stored whole. Steps without masks rule nothing out."""

    steps: Transition  # [N]

    def next_batch(self, state: Any, _: Any, env: Any, env_params: EnvParams, key: Array) -> Any:
        rows = jax.random.randint(key, self.shape, 0, len(self.steps.reward))
        steps = jax.tree.map(lambda x: x[rows], self.steps)
        if steps.action_mask is None:
            mask = env.action_space(env_params).open_mask()
            mask = jnp.broadcast_to(mask, (*self.shape, *mask.shape))
            steps = steps.replace(action_mask=mask, next_action_mask=mask)
        return state, steps


class RecordedActions(Recorded):
    """Takes ARC episodes' actions again, B episodes at a time, and draws another where one ends.

    So a step takes a few bytes, and comes with the run's own channels, masks and rewards.
    """

    pairs: PairTable
    rows: Any  # i32[E], each episode's pair
    starts: Array  # i32[E], its first step
    action: Action  # [N]
    last: Array  # bool[N]

    def init(self, env: Any, env_params: EnvParams) -> Any:
        env, keys = env.unwrapped, jax.random.split(jax.random.key(0), self.shape[1])
        state, place = jax.vmap(partial(self._begin, env, env_params))(keys)
        return {"env": jax.vmap(env.export_state)(state), "place": jnp.full_like(place, -1)}

    def next_batch(self, state: Any, _: Any, env: Any, env_params: EnvParams, key: Array) -> Any:
        params, count = env_params.replace(pairs=self.pairs), self.shape[1]
        begin = jax.vmap(partial(self._begin, env, env_params))

        def step(playing: tuple[EnvState, Array], key: Array) -> tuple[Any, Transition]:
            keys, ended = jax.random.split(key, count), playing[1] < 0
            before, place = update_rows(ended, begin, keys, playing, max(4, count // 8))
            action = jax.tree.map(lambda x: _widened(x[place]), self.action)
            seen = jax.vmap(env.observe, (0, None))(before, params)
            after, now = jax.vmap(env.step, (0, 0, None))(before, action, params)
            last, reached = self.last[place], (now.observation, now.action_mask)
            parts: Any = *seen, action, now.reward, now.discount, last, *reached
            steps = Transition(*parts).replace(cell_reward=now.extras["cell_reward"])
            return (after, jnp.where(last, -1, place + 1)), steps

        playing = jax.vmap(env.import_state)(state["env"]), state["place"]
        (after, place), steps = jax.lax.scan(step, playing, jax.random.split(key, self.shape[0]))
        return {"env": jax.vmap(env.export_state)(after), "place": place}, steps

    def _begin(self, env: Any, env_params: EnvParams, key: Array) -> tuple[EnvState, Array]:
        episode_key, reset_key = jax.random.split(key)
        episode = jax.random.randint(episode_key, (), 0, len(self.rows))
        state, _ = env.reset(reset_key, env_params.replace(pairs=self.pairs), self.rows[episode])
        return state, self.starts[episode]


def _widened(part: Array) -> Array:
    return part if part.dtype == bool else part.astype(jnp.int32)
