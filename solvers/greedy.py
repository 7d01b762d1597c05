"""Greedy search: the box action that the model pays most for. It learns nothing, and is not RL."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.agents.interface import Agent, Params
from arcbase.agents.planning.lookahead import box_action, check_space, rewards_ahead
from arcbase.agents.sources import Nothing
from arcbase.envs.interface import Action


class Greedy(Agent):
    uses_env_model = True
    uses_network = False

    @property
    def source(self) -> Nothing:
        return Nothing()

    def check(self, env: Any) -> None:
        check_space(self.spec.action_space)

    def play(
        self, params: Params, observation: Array, action_mask: Array, key: Array, greedy: bool
    ) -> Action:
        space: Any = self.spec.action_space
        rewards = jax.lax.map(partial(rewards_ahead, space, self.env_model), self.env_model.state)
        best = rewards.reshape(len(rewards), -1).argmax(-1)
        box, operation = jnp.divmod(best, len(space.operations))
        return box_action(space, operation, box)
