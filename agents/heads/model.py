"""Puts a head on a torso: one that points if the torso keeps its cells, and a flat one if not."""

from typing import Any, Self

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from arcbase.agents.heads.distributions import (
    Categorical,
    cell_distribution,
    flat_distribution,
    scores_per_cell,
)
from arcbase.agents.heads.gaussian import Gaussian
from arcbase.agents.networks.layers import largest
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.errors import InputError
from arcbase.envs.spaces import Continuous, MaskSpace

MAX_FLAT_ACTIONS = 100_000  # Boxes fit up to 7 × 7; at 30 × 30 there are 28 million.

_SMALL = nn.initializers.variance_scaling(1e-3, "fan_in", "truncated_normal")


class Model(nn.Module):
    """Gives the scores of the actions, and the value of the state, f32[B]."""

    torso: nn.Module
    space: Any
    cell_cost: float = 0.0  # taken off the score of each cell in a box or a mask

    def check(self, env: Any) -> None:
        if isinstance(env, ArcEnv) and env.channels.task_index:
            raise InputError("The task_index channels need a painter, such as painter_pointer.")

    def for_policy(self) -> Self:
        # Start with small selections: a large one at random does harm, which hides what each
        # cell earns and teaches the policy to paint nothing.
        return self.clone(cell_cost=2.0)

    def for_q_values(self) -> Self:
        # A cell in a box starts out costing what spoiling it does. Otherwise some seeds learn that
        # every fill is harmful before they find the small boxes, and never try one again.
        return self.clone(cell_cost=0.2)

    @nn.nowrap
    def plan(self, params: Any, observation: Any) -> Any:
        """A model that knows whole episodes at their start returns them, for evaluation."""
        return None

    @nn.compact
    def __call__(self, observation: Array, action_mask: Array) -> tuple[Categorical, Array]:
        return self.heads(*self.features(observation), action_mask)

    def features(self, observation: Any) -> tuple[Array, Array | None]:
        """The torso's, and those for the value if it has separate ones."""
        features = self.torso(observation)
        return features if isinstance(features, tuple) else (features, None)

    def heads(self, features: Array, critic: Array | None, action_mask: Array) -> tuple[Any, Array]:
        head = self._flat if features.ndim == 2 else self._pointing
        distribution, summary = head(features, action_mask)
        summary = summary if critic is None else critic
        return distribution, nn.Dense(1, kernel_init=_SMALL, name="value")(summary)[:, 0]

    def _pointing(self, features: Array, action_mask: Array) -> tuple[Categorical, Array]:
        batch, _, _, width = features.shape
        cells, pooled = features.reshape(batch, -1, width), pool(features)
        summary = nn.relu(nn.LayerNorm()(nn.Dense(2 * width, name="summary")(pooled)))

        def scores(x: Array, name: str) -> Array:
            return nn.Dense(len(self.space.operations), kernel_init=_SMALL, name=name)(x)

        per_cell = [scores(cells, f"cell_{i}") for i in range(scores_per_cell(self.space))]
        # Submit has one cell to point at, but depends on all of them.
        per_cell[0] += scores(summary, "operation")[:, None]
        if len(per_cell) > 1:
            per_cell[-1] -= self.cell_cost
        return cell_distribution(self.space, per_cell, action_mask), summary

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
        return flat_distribution(self.space, scores, action_mask), features


def pool(features: Array) -> Array:
    """f32[B, H, W, F] to f32[B, 2 F]: the mean and the maximum over the cells."""
    cells = features.reshape(len(features), -1, features.shape[-1])
    return jnp.concatenate([cells.mean(1), largest(cells, 1)], -1)


def make_model(network: nn.Module, spec: Any) -> Model:
    """A network that brings its own head has a method `make_model(spec)`."""
    own = getattr(network, "make_model", None)
    return own(spec) if own else Model(network, spec.action_space)
