"""PPO (Schulman et al. 2017, arXiv 1707.06347) with GAE.

docs/code.md has the loss. One addition: a log barrier on the operations. A young policy learns that
submitting is punished, and entropy cannot bring it back: its gradient vanishes with the chance.
"""

from typing import Any, NamedTuple

import chex
import flax.linen as nn
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from arcbase.agents.heads.distributions import Categorical
from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import AgentState, Fraction, Metrics, Params
from arcbase.agents.learner import Learner, explained_variance
from arcbase.agents.returns import lambda_returns, next_state_values
from arcbase.agents.sources import Transition
from arcbase.envs.interface import Action, Environment, Obs

# A difference below this share of the numbers that were subtracted is float32's rounding.
ROUNDING = 1e-5


class Sample(NamedTuple):
    observation: Obs
    action_mask: Array
    action: Action
    log_prob: Array  # under the policy that acted
    advantage: Array
    target: Array


def clipped_policy_loss(
    log_prob: Array, old_log_prob: Array, advantage: Array, clip: Array | float, weight: Any = 1.0
) -> tuple[Array, Metrics]:
    """-mean(weight × min(ratio × A, clip(ratio) × A)); all [B]."""
    chex.assert_equal_shape([log_prob, old_log_prob, advantage])
    log_ratio = log_prob - old_log_prob
    ratio = jnp.exp(log_ratio)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - clip, 1 + clip) * advantage)
    loss = -(weight * gain).mean()
    return loss, {
        "policy_loss": loss,
        "approx_kl": (weight * (ratio - 1 - log_ratio)).mean(),
        "clip_fraction": (weight * (jnp.abs(ratio - 1) > clip)).mean(),
    }


def normalised_advantages(target: Array, value: Array) -> Array:
    """Of mean 0 and deviation 1; or all 0, where they differ by rounding alone."""
    advantage = target - value
    advantage -= advantage.mean()
    spread, size = advantage.std(), (jnp.abs(target) + jnp.abs(value)).mean()
    return jnp.where(spread <= ROUNDING * size, 0, advantage / (spread + 1e-8))


class PPO(Learner):
    epochs: PositiveInt = struct.field(pytree_node=False)
    num_minibatches: PositiveInt = struct.field(pytree_node=False)
    gae_lambda: Fraction
    clip_epsilon: PositiveFloat
    value_weight: NonNegativeFloat
    entropy_weight: NonNegativeFloat
    barrier_weight: NonNegativeFloat

    @property
    def model(self) -> nn.Module:
        return make_model(self.network, self.spec).for_policy()

    def check(self, env: Environment) -> None:
        super().check(env)
        self.check_minibatches(self.num_minibatches)

    def act(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, progress: Array
    ) -> tuple[Action, Any]:
        policy, value = self.forward(params, observation, action_mask)
        action = policy.sample(key)
        return action, (policy.log_prob(action), value)

    def learn(
        self, state: AgentState, rollout: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        log_prob, value = rollout.aux
        samples = self.samples(rollout, log_prob, value, self.next_values(state.params, rollout))
        return self.fit(state, self.loss, samples, key, progress, self.epochs, self.num_minibatches)

    def next_values(self, params: Params, rollout: Transition) -> Array:
        def value_of(observation: Obs, action_mask: Array) -> Array:
            return self.forward(params, observation, action_mask)[1]

        return next_state_values(value_of, rollout, rollout.aux[1])

    def advantages(self, params: Params, rollout: Transition) -> Array:
        """Not normalised, for a task sampler; f32[T, B]."""
        return self.targets(rollout, self.next_values(params, rollout)) - rollout.aux[1]

    def targets(self, steps: Transition, next_value: Array) -> Array:
        """The λ-returns, on the scale of the values."""
        reward, discount = self.rewards(steps), self.gamma * steps.discount
        ahead = self.symexp(next_value)
        return self.symlog(lambda_returns(reward, discount, steps.last, ahead, self.gae_lambda))

    def samples(
        self, steps: Transition, log_prob: Array, value: Array, next_value: Array
    ) -> Sample:
        """With normalised GAE(λ) advantages; all [T, B]."""
        target = self.targets(steps, next_value)
        advantage = normalised_advantages(target, value)
        return Sample(
            steps.observation, steps.action_mask, steps.action, log_prob, advantage, target
        )

    def loss(self, params: Params, batch: Sample) -> tuple[Array, Metrics]:
        return self.objective(*self.forward(params, batch.observation, batch.action_mask), batch)

    def objective(self, policy: Categorical, value: Array, batch: Sample) -> tuple[Array, Metrics]:
        chex.assert_equal_shape([value, batch.target])
        policy_loss, metrics = clipped_policy_loss(
            policy.log_prob(batch.action), batch.log_prob, batch.advantage, self.clip_epsilon
        )
        value_loss = 0.5 * jnp.square(value - batch.target).mean()
        entropy = policy.entropy(batch.action).mean()
        loss = (
            policy_loss
            + self.value_weight * value_loss
            - self.entropy_weight * entropy
            + self.barrier_weight * policy.operation_barrier().mean()
        )
        metrics |= {"explained_variance": explained_variance(value, batch.target)}
        return loss, metrics | {"value_loss": value_loss, "entropy": entropy}
