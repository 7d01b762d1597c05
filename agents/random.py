"""The random agent: the floor that every score stands beside."""

from jax import Array

from arcbase.agents.heads.distributions import random_action
from arcbase.agents.interface import Agent, Params
from arcbase.envs.interface import Action, Obs


class RandomAgent(Agent):
    @property
    def ignores_canvas(self) -> bool:
        return True

    uses_network = False

    def play(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, greedy: bool
    ) -> Action:
        return random_action(self.spec.action_space, action_mask, key)
