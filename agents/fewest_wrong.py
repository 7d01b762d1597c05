"""A control for `env=arc_rules` that learns nothing: it leaves the fewest cells wrong, greedily."""

import jax.numpy as jnp
from jax import Array

from arcbase.agents.interface import Agent, Params
from arcbase.agents.sources import BatchSource, Nothing
from arcbase.envs.arc_rules.environment import RulesEnv
from arcbase.envs.arc_rules.table import Counts
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, Environment, Obs


class FewestWrong(Agent):
    uses_network = False

    @property
    def source(self) -> BatchSource:
        return Nothing()

    def check(self, env: Environment) -> None:
        if not isinstance(env, RulesEnv):
            raise InputError("agent=fewest_wrong needs env=arc_rules.")

    def play(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, greedy: bool
    ) -> Action:
        """Of equals, the shortest name. It ends the list only if no colouring mends a cell."""
        own = Counts(*jnp.float32(observation["candidates"]).swapaxes(0, 1))
        cost = own.spoiled - own.mended + own.bits / (1 + own.bits.max(-1, keepdims=True))
        return jnp.where(action_mask & (own.mended > 0), cost, jnp.inf).argmin(-1)
