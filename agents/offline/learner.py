"""What the offline agents share: a data set as their source, and leaving out ruled-out actions."""

from collections.abc import Sequence
from typing import Any, Self

import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.heads.distributions import RULED_OUT
from arcbase.agents.learner import Learner
from arcbase.agents.offline.loading import load
from arcbase.agents.offline.recorded import Recorded
from arcbase.agents.sources import BatchSource
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, EnvParams
from arcbase.envs.tasks.files import Task


class OfflineLearner(Learner):
    """An update is one pass over `rollout_steps` × `num_envs` recorded steps."""

    dataset: str | None = struct.field(pytree_node=False)
    num_minibatches: PositiveInt = struct.field(pytree_node=False)
    recorded: Any = struct.field(default=None, kw_only=True)  # `dataset`, once training has read it
    path_keys = ("dataset",)

    @property
    def source(self) -> BatchSource:
        return self.recorded or Recorded((self.rollout_steps, self.spec.num_envs), None)

    def check(self, env: Any) -> None:
        super().check(env)
        self.check_minibatches(self.num_minibatches)

    def loaded(self, env: Environment, env_params: EnvParams, tasks: Sequence[Task]) -> Self:
        if self.dataset is None:
            raise InputError(
                "An offline agent needs agent.dataset=FILE. `pixi run evaluate RUN --dataset FILE` "
                "and `pixi run dataset` write one."
            )
        if self.spec.max_inputs:  # Only a policy per task sees so few.
            raise InputError("An offline agent learns one policy. Set arch.policy_per_task=false.")
        return self.replace(recorded=load(self.dataset, self.spec, self.rollout_steps, env, tasks))

    def describe(self) -> dict[str, Any]:
        own = {"dataset_hash": self.recorded.origin.digest} if self.recorded else {}
        return super().describe() | own

    def trained_on(self, env: Environment, env_params: EnvParams) -> Sequence[Task] | None:
        """By the data set's own grids, whatever the scenario holds."""
        if (pairs := self.recorded.origin.pairs) is None:
            return None
        before = self.network.trained_on() if hasattr(self.network, "trained_on") else ()
        return [*before, Task("recorded", tuple(pairs), ())]


def allowed_mean(values: Array, score: Array) -> Array:
    """Over the steps whose action the mask allows. People often paint a cell its own colour."""
    allowed = score > RULED_OUT / 2
    return jnp.where(allowed, values, 0).sum() / jnp.maximum(allowed.sum(), 1)
