"""What the learning agents share: a model, Adam with annealing, and passes over minibatches."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from jax.flatten_util import ravel_pytree
from pydantic import NonNegativeFloat, PositiveFloat

from arcbase.agents.heads.distributions import Categorical
from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import (
    Agent,
    AgentState,
    Fraction,
    Metrics,
    Params,
    PolicyState,
    shard,
)
from arcbase.agents.sources import Transition
from arcbase.envs.arc.boards import settle
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, Environment, Obs

type Loss = Callable[[Any, Any], tuple[Array, Metrics]]  # of (params, batch)


class Learner(Agent):
    learning_rate: PositiveFloat
    final_learning_rate_fraction: Fraction
    max_grad_norm: PositiveFloat
    gamma: Fraction = struct.field(default=0.0, kw_only=True)
    reward_clip: PositiveFloat | None = struct.field(default=None, kw_only=True)
    reward_per_cell: bool = struct.field(default=False, kw_only=True, pytree_node=False)
    symlog_scale: PositiveFloat | None = struct.field(default=None, kw_only=True)
    l1_weight: NonNegativeFloat = struct.field(default=0.0, kw_only=True, pytree_node=False)

    @property
    def model(self) -> nn.Module:
        return make_model(self.network, self.spec)

    @property
    def ignores_canvas(self) -> bool:
        usual = getattr(self.network, "ignore_padding", False)
        return getattr(self.model, "ignores_canvas", usual)

    def describe(self) -> dict[str, Any]:
        return getattr(self.model, "describe", dict)()

    @property
    def optimiser(self) -> optax.GradientTransformation:
        return optax.chain(clip_by_global_norm(self.max_grad_norm), optax.scale_by_adam(b2=0.99))

    def forward(
        self, params: Params, observation: Obs, action_mask: Array
    ) -> tuple[Categorical, Array]:
        outputs: Any = self.model.apply(params, observation, action_mask)
        return outputs

    def check(self, env: Environment) -> None:
        make_model(self.network, self.spec).check(env)

    def init_params(self, key: Array) -> Params:
        observation = self.spec.observation_space.zeros(1)
        return self.model.init(key, observation, self.spec.action_space.open_mask()[None])

    def init(self, params: Params) -> AgentState:
        return AgentState(params, self.optimiser.init(params))

    def play(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, greedy: bool
    ) -> Action:
        policy, _ = self.forward(params, observation, action_mask)
        return policy.sample(None if greedy else key)

    # A model that predicts whole grids has `best_grids` and `paint`. Its grids answer test inputs
    # as they are, and in an evaluation's episodes they are the policy state.

    @property
    def ranks_outcomes(self) -> bool:
        return hasattr(self.model, "best_grids")

    def answer_side(self, task: Any, bound: int) -> int:
        """Such a model has weights for each size up to its `test_canvas`."""
        return (self.ranks_outcomes and self.spec.test_canvas) or super().answer_side(task, bound)

    def best_outcomes(self, params: Params, observation: Obs, key: Array) -> Any:
        return self.model.best_grids(params, observation)

    def initial_state(self, params: Params, observation: Obs, training: bool) -> PolicyState:
        paints = self.ranks_outcomes and not training
        return self.model.best_grids(params, observation) if paints else None

    def play_with_state(
        self, params: Params, state: PolicyState, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[PolicyState, Action]:
        if not self.ranks_outcomes:
            return state, self.play(params, obs, mask, key, greedy)
        return state, self.model.paint(state[:, 0 if greedy else 1], obs, mask)

    def confidence(self, params: Params, observation: Obs, action_mask: Array) -> Array | None:
        own = getattr(self.model, "confidence", None)
        return own(params, observation, action_mask) if own else None

    def learned_reward(self, reward: Array) -> Array:
        """Clipped, so that the bonus for submitting does not drown what one cell earns."""
        if self.reward_clip is None:
            return reward
        return jnp.clip(reward / self.reward_clip, -1, 1)

    def rewards(self, steps: Transition) -> Array:
        """What to learn from.

        Per cell, an edit's loss is never clipped: it would then pay to wreck the grid in one step
        and repair it in many.
        """
        if not self.reward_per_cell:
            return self.learned_reward(steps.reward)
        clipped, whole = self.learned_reward(steps.cell_reward), steps.cell_reward
        if self.reward_clip is not None:
            whole /= self.reward_clip
        return jnp.where(steps.discount > 0, jnp.minimum(clipped, whole), clipped)

    def symlog(self, value: Array) -> Array:
        """Networks predict this of a return, so that a rare large loss does not drown the rest."""
        if (scale := self.symlog_scale) is None:
            return value
        return jnp.sign(value) * scale * jnp.log1p(jnp.abs(value) / scale)

    def symexp(self, value: Array) -> Array:
        if (scale := self.symlog_scale) is None:
            return value
        return jnp.sign(value) * scale * jnp.expm1(jnp.minimum(jnp.abs(value) / scale, 20))

    def gradient_step(
        self, state: AgentState, loss: Loss, batch: Any, progress: Array
    ) -> tuple[AgentState, Metrics]:
        """One gradient step. Each device takes a part of the batch."""
        batch = shard(batch)
        (value, metrics), gradient = jax.value_and_grad(loss, has_aux=True)(state.params, batch)
        if self.l1_weight:
            pull = jax.grad(l1_norm)(state.params)
            gradient = optax.tree.add_scale(gradient, self.l1_weight, pull)
        direction, optimiser = self.optimiser.update(gradient, state.optimiser, state.params)
        rate = self.learning_rate * (1 - progress * (1 - self.final_learning_rate_fraction))
        params = jax.tree.map(lambda old, step: old - rate * step, state.params, direction)
        metrics |= {"loss": value, "grad_norm": global_norm(gradient), "learning_rate": rate}
        return state.replace(params=params, optimiser=optimiser), metrics

    def check_minibatches(self, num_minibatches: int) -> None:
        if self.spec.num_envs % num_minibatches:
            nearest = max(1, round(self.spec.num_envs / num_minibatches)) * num_minibatches
            raise InputError(
                f"arch.total_num_envs={self.spec.num_envs} does not divide into "
                f"agent.num_minibatches={num_minibatches}. Try arch.total_num_envs={nearest}."
            )

    def fit(
        self,
        state: AgentState,
        loss: Loss,
        data: Any,
        key: Array,
        progress: Array,
        epochs: int,
        num_minibatches: int,
    ) -> tuple[AgentState, Metrics]:
        """Shuffled passes over the steps in `data`, whose arrays are [T, B, ...]."""
        steps = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), data)
        return self.minibatch_epochs(state, loss, steps, key, progress, epochs, num_minibatches)

    def minibatch_epochs(
        self,
        state: AgentState,
        loss: Loss,
        data: Any,
        key: Array,
        progress: Array,
        epochs: int,
        num_minibatches: int,
    ) -> tuple[AgentState, Metrics]:
        """Shuffled passes over the first axis of `data`."""
        size, keys = len(jax.tree.leaves(data)[0]), jax.random.split(key, epochs)
        orders = jax.vmap(lambda key: jax.random.permutation(key, size))(keys)

        def step(state: AgentState, rows: Array) -> tuple[AgentState, Metrics]:
            def take(x: Array) -> Array:  # Flat, a row is copied in one piece.
                return settle(x.reshape(size, -1)[rows]).reshape(len(rows), *x.shape[1:])

            return self.gradient_step(state, loss, jax.tree.map(take, data), progress)

        state, metrics = jax.lax.scan(step, state, orders.reshape(epochs * num_minibatches, -1))
        return state, jax.tree.map(jnp.mean, metrics)


def global_norm(arrays: Any) -> Array:
    """As one sum. Optax has one for each array, and XLA compiles each by itself."""
    return jnp.linalg.norm(ravel_pytree(arrays)[0])


def clip_by_global_norm(limit: float) -> optax.GradientTransformation:
    def clip(gradient: Any, _: Any) -> Any:
        return optax.tree.scale(limit / jnp.maximum(global_norm(gradient), limit), gradient)

    return optax.stateless(clip)


def l1_norm(params: Params) -> Array:
    """Of the kernels. With few demonstrations and many features, it favours the simple rule."""
    leaves = jax.tree.leaves_with_path(params)
    return jnp.sum(jnp.stack([jnp.abs(x).sum() for path, x in leaves if path[-1].key == "kernel"]))


def explained_variance(values: Array, targets: Array) -> Array:
    return 1 - jnp.var(targets - values) / (jnp.var(targets) + 1e-8)
