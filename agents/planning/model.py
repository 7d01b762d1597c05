"""AlphaZero's network: a policy over every box action, and a value."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from arcbase.agents.heads.distributions import RULED_OUT
from arcbase.agents.heads.model import Model
from arcbase.agents.heads.pointing import SMALL
from arcbase.agents.interface import Params
from arcbase.agents.networks.layers import largest
from arcbase.agents.planning.lookahead import cells_of_boxes
from arcbase.envs.arc.rewards import CELL_WORTH
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Obs

_WIDTH = 96
_GAIN = 30  # Adam moves every weight alike, and one weight says how much the reward counts.


class Outputs(NamedTuple):
    logits: Array  # f32[B, N, A], by box and operation
    value: Array  # f32[B]
    reward: Array  # f32[B, A], for a model that pays none


class DiscreteModel(NamedTuple):
    """PPO's policy and value, with the same parameters."""

    inner: Model

    def init(self, key: Array, observation: Obs, rewards_ahead: Array) -> Params:
        return self.inner.init(key, observation, jnp.isfinite(rewards_ahead[:, 0]))

    def apply(self, params: Params, observation: Obs, rewards_ahead: Array) -> Outputs:
        outputs: Any = self.inner.apply(params, observation, jnp.isfinite(rewards_ahead[:, 0]))
        return Outputs(outputs[0].table, outputs[1], jnp.zeros_like(rewards_ahead[:, 0]))


class PlanningModel(Model):
    """It reads the observation, and the reward that the environment's model pays for each action.

    An action's logit adds a score for its operation, a score for each cell in its box, and a
    learned multiple of that reward. All start near 0, so the untrained policy is uniform.
    """

    @nn.compact
    def __call__(self, observation: Array, rewards_ahead: Array) -> Outputs:  # type: ignore[override]
        encoding, count = self.encode(observation), len(self.space.operations)
        if encoding.cells is None:
            raise InputError("AlphaZero needs a network that keeps cells, such as network=cells.")
        allowed = jnp.isfinite(rewards_ahead)
        gain = jnp.where(allowed, rewards_ahead / CELL_WORTH, 0).clip(-25)
        best = largest(jnp.where(allowed, gain, -10), 1).clip(-10) / 5  # of each operation
        summary = jnp.hstack([encoding.pooled, best, best.max(-1, keepdims=True)])
        for _ in range(2):
            summary = nn.relu(nn.Dense(_WIDTH)(summary))

        def head(size: int, name: str, x: Array = summary) -> Array:
            return nn.Dense(size, kernel_init=SMALL, name=name)(x)

        cells = encoding.cells.reshape(len(summary), -1, encoding.cells.shape[-1])
        logits = cells_of_boxes(self.space.canvas) @ head(count, "cells", cells) / 4
        multiple = _GAIN * self.param("multiple", nn.initializers.zeros, ()) + head(1, "gain")
        logits += head(count, "operation")[:, None] + multiple[:, None] * gain
        logits = jnp.where(allowed, logits, RULED_OUT)
        return Outputs(logits, head(1, "value")[:, 0], head(count, "reward"))
