"""A corridor to walk from left to right: the smallest environment, and the one to copy."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array
from pydantic import Field

from arcbase.envs.interface import Environment, Feature, StepLimit, TimeStep, make_timestep
from arcbase.envs.spaces import ArraySpace, Discrete

LEFT, RIGHT = 0, 1
MAX_LENGTH = 1000

type Params = dict[str, Array]


class State(NamedTuple):
    position: Array  # i32, from 0
    steps: Array  # i32


@dataclass(frozen=True)
class Corridor(Environment):
    length: Annotated[int, Field(ge=2, le=MAX_LENGTH)]
    max_episode_steps: StepLimit

    def features(self) -> dict[str, Feature]:
        return {"length": Feature(self.length, 2, MAX_LENGTH, whole=True)}

    def reset(
        self, key: Array, params: Params, episode_index: Array | None = None
    ) -> tuple[State, TimeStep]:
        state = State(jnp.int32(0), jnp.int32(0))
        return state, make_timestep(self, state, params, solved=False)

    def step(self, state: State, action: Array, params: Params) -> tuple[State, TimeStep]:
        position = jnp.maximum(state.position + jnp.where(action == RIGHT, 1, -1), 0)
        state, arrived = State(position, state.steps + 1), position >= params["length"] - 1
        reward = jnp.where(arrived, 1.0, -0.1)
        return state, make_timestep(self, state, params, reward, arrived, solved=arrived)

    def observe(self, state: State, params: Params) -> tuple[Array, Array]:
        return state.position[None].astype(jnp.float32), self.action_space(params).open_mask()

    def observation_space(self, params: Params) -> ArraySpace:
        return ArraySpace((1,), jnp.float32, 0, MAX_LENGTH - 1)

    def action_space(self, params: Params) -> Discrete:
        return Discrete(2)

    def episode_names(self) -> tuple[str, ...]:
        return ("corridor",)
