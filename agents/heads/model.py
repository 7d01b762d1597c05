"""Puts a head on a torso: one that points if the torso keeps its cells, and a flat one if not."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from arcbase.agents.heads.distributions import Choices, cell_choices, flat_choices, scores_per_cell
from arcbase.agents.heads.gaussian import Gaussian
from arcbase.agents.networks.layers import largest
from arcbase.envs.errors import InputError
from arcbase.envs.spaces import Continuous, MaskSpace

MAX_FLAT_ACTIONS = 100_000  # Boxes fit up to 7 × 7; at 30 × 30 there are 28 million.

_SMALL = nn.initializers.variance_scaling(1e-3, "fan_in", "truncated_normal")


class Model(nn.Module):
    """Gives the scores of the actions, and the value of the state, f32[B]."""

    torso: nn.Module
    space: Any
    cell_cost: float = 0.0  # taken off the score of each cell in a box or a mask

    @nn.compact
    def __call__(self, observation: Array, action_mask: Array) -> tuple[Choices, Array]:
        features, critic = self.torso(observation), None
        if isinstance(features, tuple):  # The torso has separate features for the value.
            features, critic = features
        head = self._flat if features.ndim == 2 else self._pointing
        choices, summary = head(features, action_mask)
        summary = summary if critic is None else critic
        return choices, nn.Dense(1, kernel_init=_SMALL, name="value")(summary)[:, 0]

    def _pointing(self, features: Array, action_mask: Array) -> tuple[Choices, Array]:
        batch, _, _, width = features.shape
        cells = features.reshape(batch, -1, width)
        pooled = jnp.concatenate([cells.mean(1), largest(cells, 1)], -1)
        summary = nn.relu(nn.LayerNorm()(nn.Dense(2 * width, name="summary")(pooled)))

        def scores(x: Array, name: str) -> Array:
            return nn.Dense(len(self.space.operations), kernel_init=_SMALL, name=name)(x)

        per_cell = [scores(cells, f"cell_{i}") for i in range(scores_per_cell(self.space))]
        # Submit has one cell to point at, but depends on all of them.
        per_cell[0] += scores(summary, "operation")[:, None]
        if len(per_cell) > 1:
            per_cell[-1] -= self.cell_cost
        return cell_choices(self.space, per_cell, action_mask), summary

    def _flat(self, features: Array, action_mask: Array) -> tuple[Any, Array]:
        if isinstance(self.space, Continuous):
            mean = nn.Dense(self.space.size, kernel_init=_SMALL, name="actions")(features)
            log_std = self.param("log_std", nn.initializers.constant(-1), (self.space.size,))
            return Gaussian(mean, log_std), features
        way_out = "Use a network that points at cells, such as network=cells."
        if isinstance(self.space, MaskSpace):
            raise InputError(
                "This network has a flat head, one output per action, and env.action.mode=mask "
                f"has an action for every subset of the cells. {way_out}"
            )
        if self.space.size > MAX_FLAT_ACTIONS:
            raise InputError(
                f"This network has a flat head, which would need {self.space.size:,} outputs on "
                f"this canvas and action mode; the limit is {MAX_FLAT_ACTIONS:,}. {way_out}"
            )
        scores = nn.Dense(self.space.size, kernel_init=_SMALL, name="actions")(features)
        return flat_choices(self.space, scores, action_mask), features
