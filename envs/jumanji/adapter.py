"""Any single-agent Jumanji environment with discrete actions, with its observation flattened."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.interface import Environment, TimeStep, make_timestep
from arcbase.envs.spaces import ArraySpace, Discrete

_INSTANCES_SEED = 0  # Every run is evaluated on the same instances.


class State(NamedTuple):
    inner: Any
    observation: Any  # Jumanji's
    optimum: Array  # f32, if it is known. Only metrics read it.
    steps: Array  # i32


@dataclass(frozen=True)
class JumanjiEnv(Environment):
    """A subclass for one problem overrides the last three methods."""

    name: str
    inner: Any = field(repr=False)
    max_episode_steps: int
    num_instances: int
    solved_exactly: bool = False

    def reset(
        self, key: Array, params: Any, episode_index: Array | None = None
    ) -> tuple[State, TimeStep]:
        if episode_index is not None:
            key = jax.random.fold_in(jax.random.key(_INSTANCES_SEED), episode_index)
        # Jumanji keeps the key in its state, and a checkpoint holds plain arrays.
        inner, timestep = self.inner.reset(jax.random.key_data(key))
        optimum = self.optimum(inner) if self.solved_exactly else jnp.float32(0)
        state = State(inner, timestep.observation, optimum, jnp.int32(0))
        return state, make_timestep(self, state, params, **self.metrics(state))

    def step(self, state: State, action: Array, params: Any) -> tuple[State, TimeStep]:
        spec = self.inner.action_spec
        parts = jnp.stack(jnp.unravel_index(action, self._choices)).reshape(spec.shape)
        inner, timestep = self.inner.step(state.inner, parts.astype(spec.dtype))
        state = State(inner, timestep.observation, state.optimum, state.steps + 1)
        # We truncate at the step limit alone, so any earlier ending is a termination.
        final = jnp.all(timestep.discount == 0) | (state.steps < self.max_episode_steps)
        ending = timestep.reward, timestep.last() & final
        return state, make_timestep(self, state, params, *ending, **self.metrics(state))

    def observe(self, state: State, params: Any) -> tuple[Array, Array]:
        parts = [jnp.ravel(part).astype(jnp.float32) for part in self.parts(state)]
        mask = getattr(state.observation, "action_mask", jnp.ones(self._choices)).astype(bool)
        if mask.shape != self._choices:  # It has a row for each part of the action.
            mask = functools.reduce(lambda both, row: both[..., None] & row, mask)
        return jnp.concatenate(parts), mask.ravel()

    def observation_space(self, params: Any) -> ArraySpace:
        first = jax.eval_shape(lambda: self.reset(jax.random.key(0), params)[1].observation)
        return ArraySpace(first.shape, jnp.float32, -math.inf, math.inf)

    def action_space(self, params: Any) -> Discrete:
        return Discrete(math.prod(self._choices))

    def episode_names(self) -> tuple[str, ...]:
        return (self.name,) * self.num_instances

    @property
    def _choices(self) -> tuple[int, ...]:
        """The number of values of each part of an action."""
        with jax.ensure_compile_time_eval():
            return tuple(jnp.ravel(self.inner.action_spec.num_values).tolist())

    def parts(self, state: State) -> list[Array]:
        """The arrays that make up the observation."""
        return jax.tree.leaves(state.observation)

    def optimum(self, inner: Any) -> Array:
        raise NotImplementedError

    def metrics(self, state: State) -> dict[str, Array]:
        return {}
