"""Trials of several episodes on one task, for RL² (Duan et al. 2016, arXiv 1611.02779)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from pydantic import Field

from arcbase.envs.arc.grids import choose
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, EnvParams, EnvState, Obs, TimeStep
from arcbase.envs.luck import reseeded
from arcbase.envs.spaces import ArraySpace, DictSpace, Discrete, GridSpace, ObservationSpace
from arcbase.envs.wrappers import StatefulWrapper, Stepped, WrappedState

# ARC's networks read colours, so there the reward is the number of these that it exceeds.
_REWARD_STEPS = np.array([-0.5, -0.1, -0.02, -1e-6, 1e-6, 0.02, 0.1, 0.5, 3], np.float32)
_CHANNELS = (
    "last operation, tens",
    "last operation, units",
    "last selection",
    "last reward",
    "ended",
)


class Trial(NamedTuple):
    first: EnvState  # that each episode starts from, but for its random keys
    place: Array  # i32, of the episode under way
    last: Array  # what the observation shows of the last step
    scores: dict[str, Array]  # [episodes]


@dataclass(frozen=True)
class Trials(StatefulWrapper):
    """To an agent a trial is one episode, so it keeps its policy state and its return goes on."""

    episodes: Annotated[int, Field(ge=1, le=100)]

    @property
    def max_episode_steps(self) -> int:  # type: ignore[override]
        return self.episodes * self.env.max_episode_steps

    def reset(self, key: Array, params: EnvParams, episode_index: Array | None = None) -> Stepped:
        return self._begin(*self.env.reset(key, params, episode_index), params)

    def next_episode(self, state: WrappedState, key: Array, params: EnvParams) -> Stepped:
        return self._begin(*self.env.next_episode(state.inner, key, params), params)

    def step(self, state: WrappedState, action: Action, params: EnvParams) -> Stepped:
        (inner, timestep), trial = self.env.step(state.inner, action, params), state.own
        ended, here = timestep.last(), trial.place == np.arange(self.episodes)
        again = ended & (trial.place + 1 < self.episodes)
        now = _scores(timestep)
        now["return"] += trial.scores["return"]
        scores = {name: jnp.where(here, now[name], x) for name, x in trial.scores.items()}
        last = self._describe(action, timestep.reward, ended, params)
        inner = choose(again, reseeded(self.env, trial.first, params, trial.place), inner)
        discount, truncated = jnp.where(again, 1, timestep.discount), timestep.truncated & ~again
        state = WrappedState(inner, Trial(trial.first, trial.place + again, last, scores))
        return self._shown(state, timestep.replace(discount=discount, truncated=truncated), params)

    def observe(self, state: WrappedState, params: EnvParams) -> tuple[Obs, Array]:
        observation, mask = super().observe(state, params)
        if isinstance(observation, dict):
            return observation | {"last_step": state.own.last}, mask
        if state.own.last.ndim == 1:
            observation = observation.ravel()
        return jnp.concatenate([observation, state.own.last], -1), mask

    def observation_space(self, params: EnvParams) -> ObservationSpace:
        space, added = self.env.observation_space(params), self._nothing(params).shape
        if isinstance(space, DictSpace):
            last_step = "last_step", ArraySpace(added, jnp.float32, -np.inf, np.inf)
            return DictSpace((*space.parts, last_step))
        if len(added) == 1:
            return ArraySpace((space.zeros().size + added[0],), jnp.float32, -np.inf, np.inf)
        shape = *added[:2], space.shape[2] + added[2]
        return replace(space, shape=shape, channels=space.channels + _CHANNELS)

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        own = {name: x for name, x in means.items() if "_in_episode_" in name}
        return self.env.summarise({k: x for k, x in means.items() if k not in own}) | own

    def export_state(self, state: WrappedState) -> WrappedState:
        own = state.own._replace(first=self.env.export_state(state.own.first))
        return super().export_state(state).replace(own=own)

    def import_state(self, exported: WrappedState) -> WrappedState:
        own = exported.own._replace(first=self.env.import_state(exported.own.first))
        return super().import_state(exported).replace(own=own)

    def _begin(self, inner: EnvState, timestep: TimeStep, params: EnvParams) -> Stepped:
        scores = {name: jnp.zeros(self.episodes) for name in _scores(timestep)}
        trial = Trial(inner, jnp.int32(0), self._nothing(params), scores)
        return self._shown(WrappedState(inner, trial), timestep, params)

    def _shown(self, state: WrappedState, timestep: TimeStep, params: EnvParams) -> Stepped:
        metrics = timestep.extras["episode_metrics"] | {
            f"{name}_in_episode_{place + 1}": scores[place]
            for name, scores in state.own.scores.items()
            for place in range(self.episodes)
        }
        extras = timestep.extras | {"episode_metrics": metrics}
        return self._observed(state, timestep.replace(extras=extras), params)

    def _nothing(self, params: EnvParams) -> Array:
        """Before the first step."""
        action = jax.eval_shape(lambda: self.action_space(params).sample(jax.random.key(0)))
        shape = jax.eval_shape(lambda x: self._describe(x, 0.0, False, params), action)
        return jnp.full(shape.shape, -1 if shape.ndim == 3 else 0, shape.dtype)

    def _describe(self, action: Any, reward: Any, ended: Any, params: EnvParams) -> Array:
        space = self.action_space(params)
        if not isinstance(space, GridSpace):
            if getattr(self.env.observation_space(params), "channels", ()):
                raise InputError("On ARC, put Trials before a wrapper that changes the actions.")
            coded = jax.nn.one_hot(action, space.size) if isinstance(space, Discrete) else action
            return jnp.hstack([coded, reward, ended], dtype=jnp.float32)
        level = (reward > _REWARD_STEPS).sum()
        parts = *jnp.divmod(action["operation"], 10), space.selection(action), level, ended
        return jnp.stack(jnp.broadcast_arrays(*parts), -1, dtype=jnp.int8)


def _scores(timestep: TimeStep) -> dict[str, Array]:
    metrics = timestep.extras["episode_metrics"]
    names = {"correct": "accuracy", "solved": "success"}
    known = [(names[name], metrics[name]) for name in names if name in metrics]
    return dict(known[:1]) | {"return": timestep.reward}
