"""The base of agents that are handed all of one task's demonstrations. They are not RL."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.agents.interface import Agent
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.errors import InputError

MAX_PAIRS = 32  # The public sets have at most 10.


class Demonstrations(NamedTuple):
    """D slots, which repeat from the start once the task has run out."""

    inputs: Array  # int8[D, H, W]
    outputs: Array
    real: Array  # bool[D], false for the repeats


class TaskSolver(Agent):
    def check(self, env: Any) -> None:
        if self.spec.max_inputs is None or env.start_grid != "input":
            raise InputError(
                "This agent solves each task as it is given: it needs arch.policy_per_task=true, "
                "env.start_grid=input and no env.augmentation."
            )
        if self.spec.max_inputs > MAX_PAIRS:
            raise InputError(
                f"A task has {self.spec.max_inputs} demonstrations or test pairs; "
                f"this agent's limit is {MAX_PAIRS}."
            )

    def lessons(self, env: ArcEnv, env_params: Any, key: Array) -> Demonstrations:
        first, count = env_params.pairs.first_pair[0], env_params.pairs.num_pairs[0]
        slots = jnp.arange(self.spec.max_inputs or 0)
        shown = jax.vmap(lambda case: env.example(key, env_params, case))(first + slots % count)
        return Demonstrations(shown.observation[..., 0], shown.target, slots < count)
