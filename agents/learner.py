"""What the learning agents share: a model, Adam with annealing, and passes over minibatches."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array
from pydantic import PositiveFloat

from arcbase.agents.choices import Choices
from arcbase.agents.interface import Agent, AgentState, Fraction, Metrics
from arcbase.agents.networks.model import Model
from arcbase.envs.errors import InputError

type Loss = Callable[[Any, Any], tuple[Array, Metrics]]  # of (params, batch)


class Learner(Agent):
    learning_rate: PositiveFloat
    final_learning_rate_fraction: Fraction
    max_grad_norm: PositiveFloat
    gamma: Fraction
    reward_clip: PositiveFloat | None

    @property
    def model(self) -> Model:
        return Model(self.network, self.spec.action_space)

    @property
    def optimiser(self) -> optax.GradientTransformation:
        clip = optax.clip_by_global_norm(self.max_grad_norm)
        return optax.chain(clip, optax.scale_by_adam(b2=0.99))

    def forward(self, params: Any, observation: Array, action_mask: Array) -> tuple[Choices, Array]:
        outputs: Any = self.model.apply(params, observation, action_mask)
        return outputs

    def init_params(self, key: Array) -> Any:
        space = self.spec.observation_space
        observation = jnp.zeros((1, *space.shape), space.dtype)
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
        """One gradient step."""
        (value, metrics), gradient = jax.value_and_grad(loss, has_aux=True)(state.params, batch)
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


def explained_variance(values: Array, targets: Array) -> Array:
    return 1 - jnp.var(targets - values) / (jnp.var(targets) + 1e-8)
