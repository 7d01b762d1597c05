"""The control for `env=arc_task`: a beam search on the wrong cells, with no network. Not RL."""

import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.agents.heads.distributions import RULED_OUT
from arcbase.agents.interface import Params
from arcbase.agents.planning.beam import BeamSearch, Nodes
from arcbase.envs.arc_task.fit import WRONG_CELLS
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, EnvState, Obs


class BlindSearch(BeamSearch):
    """Keeps the results with the fewest wrong cells, and draws lots among equals."""

    value_weight: float = struct.field(default=100.0, kw_only=True)
    enough_reward: float = struct.field(default=1.0, kw_only=True)
    uses_network = False

    @property
    def ignores_canvas(self) -> bool:
        return True

    def check_untrained(self) -> None:
        """It has no weights."""

    def check(self, env: Environment) -> None:
        if not getattr(env, "shows_fit", False):
            raise InputError("agent=blind needs env=arc_task with env.fit=true.")

    def init_params(self, key: Array) -> Params:
        return {}

    def guide(self, params: Params, observation: Obs, mask: Array) -> tuple[Array, Array]:
        return jnp.where(mask, 0.0, RULED_OUT), -100 * observation["fit"][..., WRONG_CELLS]

    def search(self, params: Params, root: EnvState, key: Array, greedy: bool) -> Nodes:
        return super().search(params, root, key, greedy=False)
