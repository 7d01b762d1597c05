"""The random agent: the floor that every score stands beside."""

from typing import Any

from jax import Array

from arcbase.agents.heads.distributions import random_action
from arcbase.agents.interface import Agent


class RandomAgent(Agent):
    def play(
        self, params: Any, observation: Array, action_mask: Array, key: Array, greedy: bool
    ) -> Any:
        return random_action(self.spec.action_space, action_mask, key)
