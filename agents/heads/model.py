"""Puts a head on a torso: one that points if the torso keeps its cells, and a flat one if not."""

from typing import Any, Self

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from arcbase.agents.heads.distributions import (
    Categorical,
    flat_distribution,
)
from arcbase.agents.heads.gaussian import Gaussian
from arcbase.agents.heads.pointing import (
    SMALL,
    Encoding,
    autoregressive_head,
    size_features,
    table_head,
)
from arcbase.agents.networks.cropping import is_worth_cropping, on_live_areas
from arcbase.agents.networks.features_first import Dense, swap
from arcbase.agents.networks.layers import largest
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment
from arcbase.envs.spaces import Continuous, MaskSpace, PointSpace

MAX_FLAT_ACTIONS = 100_000  # Boxes fit up to 7 × 7; at 30 × 30 there are 28 million.


class Model(nn.Module):
    """Gives the scores of the actions, and the value of the state, f32[B]."""

    torso: nn.Module
    space: Any
    cell_cost: float = 0.0  # taken off the score of each cell in a box or a mask

    @property
    def autoregressive(self) -> bool:
        """A mask is no single cell, so it takes the table."""
        return getattr(self.torso, "autoregressive", False) and not isinstance(
            self.space, MaskSpace
        )

    def check(self, env: Environment) -> None:
        if isinstance(env, ArcEnv) and env.channels.task_index:
            raise InputError("The task_index channels need a painter, such as painter_pointer.")
        if getattr(self.torso, "autoregressive", False) and not self.torso.ignore_padding:
            raise InputError("network.autoregressive needs network.ignore_padding=true.")

    def for_policy(self) -> Self:
        # Start with small selections: a large one at random does harm, which hides what each
        # cell earns and teaches the policy to paint nothing.
        return self.clone(cell_cost=2.0)

    def for_q_values(self) -> Self:
        # A cell in a box starts out costing what spoiling it does. Otherwise some seeds learn that
        # every fill is harmful before they find the small boxes, and never try one again.
        return self.clone(cell_cost=0.2)

    @nn.compact
    def __call__(self, observation: Array, action_mask: Array) -> tuple[Categorical, Array]:
        return self.heads(self.encode(observation), action_mask)

    def encode(self, observation: Any) -> Encoding:
        if getattr(self.torso, "ignore_padding", False):
            observation = jnp.asarray(observation)
            # Choosing a point takes few features, and these are the ones that fill the canvas.
            width = 2 * (self.autoregressive and isinstance(self.space, PointSpace))
            encoder = LiveCells(self.torso.clone(), width, name="live")
            if self.is_initializing() or not is_worth_cropping(observation.shape[1]):
                cells, pooled = encoder(observation)
            else:
                module, variables = encoder.unbind()
                cells, pooled = on_live_areas(module.apply, variables, observation)
            pooled = jnp.hstack([pooled, size_features(observation)])
            return Encoding(cells, pooled, observation=observation)
        features = self.torso(observation)
        features, critic = features if isinstance(features, tuple) else (features, None)
        if features.ndim == 2:
            return Encoding(None, features, critic)
        cells = features.reshape(len(features), -1, features.shape[-1])
        return Encoding(features, jnp.hstack([cells.mean(1), largest(cells, 1)]), critic)

    def heads(self, encoding: Encoding, action_mask: Array) -> tuple[Any, Array]:
        summary = encoding.pooled
        if encoding.cells is None:
            distribution = self._flat(summary, action_mask)
        else:
            width = 64 if self.autoregressive else 2 * encoding.cells.shape[-1]
            summary = nn.Dense(width, name="summary")(summary)
            summary = nn.relu(nn.LayerNorm()(summary))
            head = autoregressive_head if self.autoregressive else table_head
            distribution = head(self.space, encoding, summary, action_mask, self.cell_cost)
        summary = summary if encoding.critic is None else encoding.critic
        return distribution, nn.Dense(1, kernel_init=SMALL, name="value")(summary)[:, 0]

    def _flat(self, features: Array, action_mask: Array) -> Any:
        if isinstance(self.space, Continuous):
            mean = nn.Dense(self.space.size, kernel_init=SMALL, name="actions")(features)
            log_std = self.param("log_std", nn.initializers.constant(-1), (self.space.size,))
            return Gaussian(mean, log_std)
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
        scores = nn.Dense(self.space.size, kernel_init=SMALL, name="actions")(features)
        return flat_distribution(self.space, scores, action_mask)


class LiveCells(nn.Module):
    """A torso's features with zeros for padding, and their mean and maximum over the live cells."""

    torso: nn.Module
    width: int  # of the features that go on to the head; 0 for the torso's own

    @nn.compact
    def __call__(self, observation: Array) -> tuple[Array, Array]:
        features, live = swap(self.torso(observation)), swap(observation)[0] >= 0
        # Pooled over rows and then over columns, so that the loops are long in a small batch too.
        rows, columns = live.reshape(len(live), -1), (-1, *live.shape[1:])
        features = features.reshape(-1, *rows.shape)
        mean = jnp.where(rows, features, 0).sum(1).reshape(columns).sum(1) / live.sum((0, 1))
        most = largest(largest(jnp.where(rows, features, -jnp.inf), 1).reshape(columns), 1)
        if self.width:
            features = Dense(self.width, kernel_init=SMALL)(features)
        return swap(jnp.where(rows, features, 0).reshape(-1, *live.shape)), jnp.vstack(
            [mean, most]
        ).T


def make_model(network: nn.Module, spec: Any) -> Model:
    """A network that brings its own head has a method `make_model(spec)`."""
    own = getattr(network, "make_model", None)
    return own(spec) if own else Model(network, spec.action_space)
