"""Wrappers that work for any environment."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.envs.errors import InputError
from arcbase.envs.interface import (
    Action,
    Environment,
    EnvModel,
    EnvParams,
    EnvState,
    Feature,
    Obs,
    TimeStep,
)
from arcbase.envs.rows import update_if
from arcbase.envs.spaces import ActionSpace, CoordinateSpace, Discrete, ObservationSpace

type Stepped = tuple[EnvState, TimeStep]


@dataclass(frozen=True)
class Wrapper(Environment):
    """Passes everything on to `env`; a subclass overrides what it changes.

    Timesteps show what `observe` gives. Put such a wrapper inside `AutoReset`.
    """

    env: Environment

    @property
    def max_episode_steps(self) -> int:  # type: ignore[override]
        return self.env.max_episode_steps

    @property
    def unwrapped(self) -> Environment:
        return self.env.unwrapped

    def unwrapped_state(self, state: EnvState) -> EnvState:
        return self.env.unwrapped_state(state)

    def unwrapped_action(self, action: Action, params: EnvParams) -> Action:
        return self.env.unwrapped_action(action, params)

    def reset(self, key: Array, params: EnvParams, episode_index: Array | None = None) -> Stepped:
        return self._observed(*self.env.reset(key, params, episode_index), params)

    def next_episode(self, state: EnvState, key: Array, params: EnvParams) -> Stepped:
        return self._observed(*self.env.next_episode(state, key, params), params)

    def step(self, state: EnvState, action: Action, params: EnvParams) -> Stepped:
        return self._observed(*self.env.step(state, action, params), params)

    def model(self, state: EnvState, params: EnvParams) -> EnvModel:
        """Its own `step` and `observe`, round the model of `env`."""
        return self._model(state, self.env.model(state, params).state, params)

    def features(self) -> dict[str, Feature]:
        return self.env.features()

    def default_params(self) -> dict[str, Array]:
        return self.env.default_params()

    def observation_space(self, params: EnvParams) -> ObservationSpace:
        return self.env.observation_space(params)

    def action_space(self, params: EnvParams) -> ActionSpace:
        return self.env.action_space(params)

    def observe(self, state: EnvState, params: EnvParams) -> tuple[Obs, Array]:
        return self.env.observe(state, params)

    def episode_names(self) -> tuple[str, ...]:
        return self.env.episode_names()

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        return self.env.summarise(means)

    def describe(self) -> dict[str, Any]:
        return self.env.describe()

    def export_state(self, state: EnvState) -> Any:
        return self.env.export_state(state)

    def import_state(self, exported: Any) -> EnvState:
        return self.env.import_state(exported)

    def _model(self, inner: EnvState, start: EnvState, params: EnvParams) -> EnvModel:
        twin = copy.copy(self)
        object.__setattr__(twin, "env", _Modelled(self.env, inner))
        return Environment.model(twin, start, params)

    def _observed(self, state: EnvState, timestep: TimeStep, params: EnvParams) -> Stepped:
        if type(self).observe is Wrapper.observe:
            return state, timestep
        observation, action_mask = self.observe(state, params)
        return state, timestep.replace(observation=observation, action_mask=action_mask)


@dataclass(frozen=True)
class _Modelled(Wrapper):
    """`env`, with the steps and observations of its model from the state `origin`."""

    origin: EnvState

    def step(self, state: EnvState, action: Action, params: EnvParams) -> Stepped:
        return self.env.model(self.origin, params).step(state, action)

    def observe(self, state: EnvState, params: EnvParams) -> tuple[Obs, Array]:
        return self.env.model(self.origin, params).observe(state)


class WrappedState(struct.PyTreeNode):
    inner: EnvState
    own: Any


class StatefulWrapper(Wrapper):
    """A wrapper whose state is a `WrappedState`."""

    def unwrapped_state(self, state: WrappedState) -> EnvState:
        return self.env.unwrapped_state(state.inner)

    def observe(self, state: WrappedState, params: EnvParams) -> tuple[Obs, Array]:
        return self.env.observe(state.inner, params)

    def model(self, state: WrappedState, params: EnvParams) -> EnvModel:
        start = state.replace(inner=self.env.model(state.inner, params).state)
        return self._model(state.inner, start, params)

    def export_state(self, state: WrappedState) -> WrappedState:
        return state.replace(inner=self.env.export_state(state.inner))

    def import_state(self, exported: WrappedState) -> WrappedState:
        return exported.replace(inner=self.env.import_state(exported.inner))


class EpisodeMetrics(StatefulWrapper):
    """Adds return, length and truncation to `extras["episode_metrics"]`: the episode's so far."""

    def reset(self, key: Array, params: EnvParams, episode_index: Array | None = None) -> Stepped:
        inner, timestep = self.env.reset(key, params, episode_index)
        return self._count(inner, timestep, jnp.float32(0), jnp.int32(0))

    def next_episode(self, state: WrappedState, key: Array, params: EnvParams) -> Stepped:
        inner, timestep = self.env.next_episode(state.inner, key, params)
        return self._count(inner, timestep, jnp.float32(0), jnp.int32(0))

    def step(self, state: WrappedState, action: Action, params: EnvParams) -> Stepped:
        inner, timestep = self.env.step(state.inner, action, params)
        episode_return = state.own["episode_return"] + timestep.reward
        return self._count(inner, timestep, episode_return, state.own["episode_length"] + 1)

    def model(self, state: WrappedState, params: EnvParams) -> EnvModel:
        return self.env.model(state.inner, params)

    def position(self, state: WrappedState) -> Any:
        return self.env.position(state.inner)

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        inner = dict(means)
        own = {name: inner.pop(name) for name in ("episode_return", "episode_length")}
        own["truncation_rate"] = inner.pop("was_truncated")
        return {**self.env.summarise(inner), **own}

    @staticmethod
    def _count(
        inner: EnvState, timestep: TimeStep, episode_return: Array, episode_length: Array
    ) -> tuple[WrappedState, TimeStep]:
        own = {"episode_return": episode_return, "episode_length": episode_length}
        metrics = timestep.extras.get("episode_metrics", {}) | own
        extras = {"episode_metrics": metrics | {"was_truncated": timestep.truncated}}
        return WrappedState(inner, own), timestep.replace(extras=timestep.extras | extras)


class AutoReset(StatefulWrapper):
    """Starts a new episode in the step that ends one.

    That step keeps its reward, discount and metrics, but shows the new episode's observation and
    action mask. What the action really led to is in `extras`: `next_obs`, `next_action_mask`.
    """

    def reset(self, key: Array, params: EnvParams, episode_index: Array | None = None) -> Stepped:
        later_key, reset_key = jax.random.split(key)
        inner, timestep = self.env.reset(reset_key, params, episode_index)
        own = dict(
            zip(("stream", "counter"), jax.random.bits(later_key, (2,), jnp.uint32), strict=True)
        )
        return WrappedState(inner, own), self._keep_next(timestep)

    def next_episode(self, state: WrappedState, key: Array, params: EnvParams) -> Stepped:
        inner, timestep = self.env.next_episode(state.inner, key, params)
        return state.replace(inner=inner), self._keep_next(timestep)

    def step(self, state: WrappedState, action: Action, params: EnvParams) -> Stepped:
        # Any two different keys are independent, and counting is far cheaper than `split`.
        own = state.own | {"counter": state.own["counter"] + 1}
        words = jnp.stack([own["stream"], own["counter"]])
        reset_key = jax.random.wrap_key_data(words, impl="threefry2x32")
        stepped, timestep = self.env.step(state.inner, action, params)
        # Choosing between two small states and then observing beats choosing between observations.
        if self.unwrapped.costly_reset:
            inner = update_if(timestep.last(), self._next_state, stepped, reset_key, params)
        else:
            fresh = self._next_state(stepped, reset_key, params)
            inner = jax.tree.map(partial(jnp.where, timestep.last()), fresh, stepped)
        observation, action_mask = self.env.observe(inner, params)
        timestep = self._keep_next(timestep)
        timestep = timestep.replace(observation=observation, action_mask=action_mask)
        return WrappedState(inner, own), timestep

    def model(self, state: WrappedState, params: EnvParams) -> EnvModel:
        return self.env.model(state.inner, params)

    def _next_state(self, inner: EnvState, key: Array, params: EnvParams) -> EnvState:
        return self.env.next_episode(inner, key, params)[0]

    @staticmethod
    def _keep_next(timestep: TimeStep) -> TimeStep:
        kept = {"next_obs": timestep.observation, "next_action_mask": timestep.action_mask}
        return timestep.replace(extras=timestep.extras | kept)


class FlatActions(Wrapper):
    """Numbers the `point` or `bbox` actions. Put it round the bare environment."""

    def step(self, state: EnvState, action: Array, params: EnvParams) -> Stepped:
        return super().step(state, self._space(params).unflatten(action), params)

    def unwrapped_action(self, action: Array, params: EnvParams) -> Action:
        return super().unwrapped_action(self._space(params).unflatten(action), params)

    def action_space(self, params: EnvParams) -> Discrete:
        return Discrete(self._space(params).size)

    def observe(self, state: EnvState, params: EnvParams) -> tuple[Obs, Array]:
        observation, action_mask = self.env.observe(state, params)
        return observation, self._space(params).flatten_mask(action_mask)

    def _space(self, params: EnvParams) -> CoordinateSpace:
        space = self.env.action_space(params)
        if not isinstance(space, CoordinateSpace):
            raise InputError("Only point and bbox actions can be flattened to one integer.")
        return space
