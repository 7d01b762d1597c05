"""What the learning agents share: a model, Adam with annealing, and passes over minibatches."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from pydantic import NonNegativeFloat, PositiveFloat

from arcbase.agents.heads.distributions import Choices
from arcbase.agents.heads.model import Model
from arcbase.agents.interface import Agent, AgentState, Fraction, Metrics, Policy, spread
from arcbase.agents.painters import pictures
from arcbase.agents.painters.head import PaintingModel
from arcbase.agents.painters.networks import Painter
from arcbase.envs.errors import InputError

type Loss = Callable[[Any, Any], tuple[Array, Metrics]]  # of (params, batch)


class Learner(Agent):
    learning_rate: PositiveFloat
    final_learning_rate_fraction: Fraction
    max_grad_norm: PositiveFloat
    gamma: Fraction = struct.field(default=0.0, kw_only=True)
    reward_clip: PositiveFloat | None = struct.field(default=None, kw_only=True)
    l1_weight: NonNegativeFloat = struct.field(default=0.0, kw_only=True, pytree_node=False)

    @property
    def model(self) -> nn.Module:
        if isinstance(self.network, Painter):
            return PaintingModel(self.network, self.spec)
        return Model(self.network, self.spec.action_space)

    @property
    def optimiser(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.max_grad_norm)
        return optax.chain(clip, optax.scale_by_adam(b2=0.99))

    def forward(self, params: Any, observation: Array, action_mask: Array) -> tuple[Choices, Array]:
        outputs: Any = self.model.apply(params, observation, action_mask)
        return outputs

    def picture(self, params: Any, observation: Array) -> pictures.Picture:
        """A painter's prediction."""
        outputs: Any = self.model.apply(params, observation, method="picture_and_value")
        return outputs[0]

    def policy(self, params: Any, first_observation: Array, greedy: bool) -> Policy:
        """A painter's greedy episode is known at its start; its other one is its runner-up."""
        if not isinstance(self.network, Painter):
            return super().policy(params, first_observation, greedy)
        choose = pictures.likeliest if greedy else pictures.runner_up
        return pictures.paint(
            self.spec.action_space, choose(self.picture(params, first_observation))
        )

    def check(self, env: Any) -> None:
        if isinstance(self.network, Painter):
            pictures.check_can_paint(env)
        elif self.spec.num_task_vectors:
            raise InputError("The task_index channels need a painter, such as painter_pointer.")

    def init_params(self, key: Array) -> Any:
        observation = self.spec.observation_space.zeros(1)
        return self.model.init(key, observation, self.spec.action_space.open_mask()[None])

    def init(self, params: Any) -> AgentState:
        return AgentState(params, self.optimiser.init(params))

    def learned_reward(self, reward: Array) -> Array:
        """Clipped, so that the bonus for submitting does not drown what one cell earns."""
        if self.reward_clip is None:
            return reward
        return jnp.clip(reward / self.reward_clip, -1, 1)

    def descend(
        self, state: AgentState, loss: Loss, batch: Any, progress: Array
    ) -> tuple[AgentState, Metrics]:
        """One gradient step. Each device takes a part of the batch."""
        batch = spread(batch)
        (value, metrics), gradient = jax.value_and_grad(loss, has_aux=True)(state.params, batch)
        if self.l1_weight:
            pull = jax.grad(l1_norm)(state.params)
            gradient = optax.tree.add_scale(gradient, self.l1_weight, pull)
        direction, optimiser = self.optimiser.update(gradient, state.optimiser)
        rate = self.learning_rate * (1 - progress * (1 - self.final_learning_rate_fraction))
        params = jax.tree.map(lambda old, step: old - rate * step, state.params, direction)
        metrics |= {"loss": value, "grad_norm": optax.tree.norm(gradient), "learning_rate": rate}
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
        """Shuffled passes over `data`, whose arrays are [T, B, ...]."""
        size = self.rollout_steps * self.spec.num_envs
        data = jax.tree.map(lambda x: x.reshape(size, *x.shape[2:]), data)
        orders = jax.vmap(lambda key: jax.random.permutation(key, size))(
            jax.random.split(key, epochs)
        )

        def step(state: AgentState, rows: Array) -> tuple[AgentState, Metrics]:
            return self.descend(state, loss, jax.tree.map(lambda x: x[rows], data), progress)

        state, metrics = jax.lax.scan(step, state, orders.reshape(epochs * num_minibatches, -1))
        return state, jax.tree.map(jnp.mean, metrics)


def l1_norm(params: Any) -> Array:
    """Of the kernels. With few demonstrations and many clues, it favours the simple rule."""
    leaves = jax.tree.leaves_with_path(params)
    return jnp.sum(jnp.stack([jnp.abs(x).sum() for path, x in leaves if path[-1].key == "kernel"]))


def explained_variance(values: Array, targets: Array) -> Array:
    return 1 - jnp.var(targets - values) / (jnp.var(targets) + 1e-8)
