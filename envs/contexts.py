"""Contexts in the manner of CARL (Benjamins et al. 2023): each episode has its own parameters."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.context_sets import ContextConfig, ContextSet, build_set, shown_features
from arcbase.envs.errors import InputError
from arcbase.envs.families import Built, EnvSettings
from arcbase.envs.interface import Environment, TimeStep
from arcbase.envs.settings import find_class, instantiate
from arcbase.envs.spaces import ActionSpace, ArraySpace, DictSpace, ObservationSpace
from arcbase.envs.wrappers import StatefulWrapper, WrappedState


class ContextParams(NamedTuple):
    """K contexts of F features. All are data, so other values reuse the compiled program."""

    inner: Any
    low: Array  # f32[K, F]
    high: Array  # f32[K, F]
    noise: Array  # f32[F], a standard deviation as a share of the value
    centre: Array  # f32[F]; an observation has (value - centre) / scale
    scale: Array  # f32[F]


@dataclass(frozen=True)
class Contextual(StatefulWrapper):
    """Its own state is the episode's context: `index` in the set, and `values`, f32[F]."""

    round_robin: bool
    shown: tuple[int, ...]
    apart: bool
    ids: tuple[str, ...] = field(compare=False, repr=False)
    facts: dict[str, Any] = field(compare=False, repr=False)

    def reset(
        self, key: Array, params: ContextParams, episode_index: Array | None = None
    ) -> tuple[WrappedState, TimeStep]:
        """In training it starts anywhere, so that a batch of environments covers the set."""
        if episode_index is not None:
            return self._begin(
                key, params, *jnp.divmod(episode_index, len(self.env.episode_names()))
            )
        index_key, key = jax.random.split(key)
        return self._begin(key, params, jax.random.randint(index_key, (), 0, len(params.low)))

    def next_episode(
        self, state: WrappedState, key: Array, params: ContextParams
    ) -> tuple[WrappedState, TimeStep]:
        if not self.round_robin:
            return self.reset(key, params)
        return self._begin(key, params, (state.own["index"] + 1) % len(params.low))

    def step(
        self, state: WrappedState, action: Any, params: ContextParams
    ) -> tuple[WrappedState, TimeStep]:
        inner, timestep = self.env.step(state.inner, action, self._applied(state.own, params))
        return self._with_context(WrappedState(inner, state.own), timestep, params)

    def observe(self, state: WrappedState, params: ContextParams) -> tuple[Any, Array]:
        observation, action_mask = self.env.observe(state.inner, self._applied(state.own, params))
        return self._joined(observation, state.own, params), action_mask

    def observation_space(self, params: ContextParams) -> ObservationSpace:
        inner = self.env.observation_space(params.inner)
        if not self.shown:
            return inner
        assert isinstance(inner, ArraySpace)
        size = len(self.shown) + (0 if self.apart else math.prod(inner.shape))
        space = ArraySpace((size,), jnp.float32, -math.inf, math.inf)
        return DictSpace((("context", space), ("state", inner))) if self.apart else space

    def action_space(self, params: ContextParams) -> ActionSpace:
        return self.env.action_space(params.inner)

    def episode_names(self) -> tuple[str, ...]:
        return tuple(name for name in self.ids for _ in self.env.episode_names())

    model = Environment.model  # The context is part of the state to plan from.

    def describe(self) -> dict[str, Any]:
        return self.env.describe() | self.facts

    def _begin(
        self, key: Array, params: ContextParams, index: Array, episode_index: Array | None = None
    ) -> tuple[WrappedState, TimeStep]:
        range_key, noise_key, inner_key = jax.random.split(key, 3)
        _, least, most, whole = np.array([*self.env.features().values()], np.float32).T
        low, high = params.low[index], params.high[index]
        values = low + (high + whole - low) * jax.random.uniform(range_key, low.shape)
        values = jnp.where(whole, jnp.floor(values).clip(max=high), values)
        values *= 1 + params.noise * jax.random.normal(noise_key, low.shape)
        values = jnp.where(whole, values.round(), values).clip(least, most)
        own = {"index": jnp.asarray(index, jnp.int32), "values": values}
        inner, timestep = self.env.reset(inner_key, self._applied(own, params), episode_index)
        return self._with_context(WrappedState(inner, own), timestep, params)

    def _context(self, own: dict[str, Array]) -> dict[str, Array]:
        return dict(zip(self.env.features(), own["values"], strict=True))

    def _applied(self, own: dict[str, Array], params: ContextParams) -> Any:
        return params.inner | self._context(own)

    def _with_context(
        self, state: WrappedState, timestep: TimeStep, params: ContextParams
    ) -> tuple[WrappedState, TimeStep]:
        extras = {"context": self._context(state.own), "context_index": state.own["index"]}
        observation = self._joined(timestep.observation, state.own, params)
        return state, timestep.replace(observation=observation, extras=timestep.extras | extras)

    def _joined(self, observation: Array, own: dict[str, Array], params: ContextParams) -> Any:
        if not self.shown:
            return observation
        context = ((own["values"] - params.centre) / params.scale)[np.array(self.shown)]
        if self.apart:
            return {"context": context, "state": observation}
        return jnp.concatenate([observation.ravel(), context], dtype=jnp.float32)


class OneClass(EnvSettings):
    """An environment that `env._target_` names, and the contexts that vary it."""

    env: Environment
    context: ContextConfig

    training_only = "context.noise", "context.selection"

    @classmethod
    def check(cls, values: Any, key: str = "") -> Self:
        values, kind = dict(values), find_class(key, values, Environment)  # type: ignore[type-abstract]
        has_its_own = "context" in getattr(kind, "__dataclass_fields__", ())
        context = ContextConfig.check(
            {} if has_its_own else values.pop("context", None) or {}, "env.context"
        )
        return cls(env=instantiate(key, values, Environment), context=context)  # type: ignore[type-abstract]

    def for_training(self, tasks: Any, canvas: None) -> Built:
        return with_contexts(self.env, self.context)[0]

    def for_evaluation(self, tasks: Any, canvas: None) -> Built:
        return with_contexts(self.env, self.context)[1]

    def unmet(self) -> dict[str, str]:
        shown = ["state_context_features", "dict_observation_space", "normalise"]
        needs = dict.fromkeys(shown * self.context.hide_context, "env.context.hide_context=false")
        if self.context.train == ContextConfig().train:
            needs |= dict.fromkeys(["noise", "selection"], "contexts to train on")
        return {f"env.context.{key}": need for key, need in needs.items()}


def with_contexts(env: Environment, config: ContextConfig) -> tuple[Built, ...]:
    """For training and for evaluation."""
    features = env.features()
    if config == ContextConfig():
        return ((env, env.default_params()),) * 2
    if not features:
        raise InputError("env.context is set, but this environment has no features to vary.")
    train_rng, evaluation_rng = np.random.default_rng(config.seed).spawn(2)
    evaluated = train = build_set(config.train, features, "env.context.train", train_rng)
    if config.evaluation != ContextConfig().evaluation:
        evaluated = build_set(config.evaluation, features, "env.context.evaluation", evaluation_rng)

    shown, apart = shown_features(config, features, train), config.dict_observation_space
    facts = {"contexts": train.describe(features)}
    facts["evaluation_contexts"] = evaluated.describe(features)
    scaling = _moments(train) if config.normalise else (0, 1)

    def built(contexts: ContextSet, noise: float) -> tuple[Contextual, ContextParams]:
        arrays = contexts.low, contexts.high, noise * contexts.named, *scaling
        params = ContextParams(env.default_params(), *(jnp.asarray(x, jnp.float32) for x in arrays))
        round_robin = config.selection == "round_robin"
        return Contextual(env, round_robin, shown, apart, contexts.ids, facts), params

    return built(train, config.noise), built(evaluated, 0)


def _moments(contexts: ContextSet) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and deviation. One that never changes is measured against its size."""
    middle, width = (contexts.low + contexts.high) / 2, contexts.high - contexts.low
    mean, deviation = middle.mean(0), np.sqrt(middle.var(0) + (width**2 / 12).mean(0))
    changes = contexts.high.max(0) > contexts.low.min(0)
    return mean, np.where(changes, deviation, np.where(mean == 0, 1, abs(mean)))
