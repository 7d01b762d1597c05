"""GRPO (Shao et al. 2024, arXiv 2402.03300): PPO's clipped loss, with no value function.

A group of environments plays the same episode, and the group's mean return is the baseline. As in
Dr. GRPO (Liu et al. 2025, arXiv 2503.20783), no group is scaled by its own spread. There is no
reference policy to stay near.
"""

from typing import Annotated, Any

import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import Field

from arcbase.agents.heads.distributions import Categorical
from arcbase.agents.interface import AgentState, Fraction, Metrics
from arcbase.agents.ppo import PPO, ROUNDING, Sample, clipped_policy_loss
from arcbase.agents.returns import lambda_returns
from arcbase.agents.sources import Groups, Transition
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment


def group_advantages(reward: Array, last: Array, gamma: Any, size: int) -> tuple[Array, Array]:
    """Each step's return less its group's mean, and whether it is of the shared episode; [T, B]."""
    shared = jnp.cumsum(last, 0) - last == 0
    reward, zeros = jnp.where(shared, reward, 0), jnp.zeros_like(reward)

    def returns_of(reward: Array) -> Array:
        return lambda_returns(reward, zeros + gamma, last, zeros, 1.0)

    def group_mean(x: Array) -> Array:
        """Of those that are still playing: an episode that has ended is no alternative."""
        total, count = (y.reshape(len(y), -1, size).sum(-1).repeat(size, 1) for y in (x, shared))
        return total / jnp.maximum(count, 1)

    returns = returns_of(reward)
    advantage = returns - group_mean(returns)
    # Where a group's returns are equal, scaling would turn their rounding into a signal.
    is_rounding = jnp.abs(advantage) <= ROUNDING * group_mean(returns_of(jnp.abs(reward)))
    return jnp.where(shared & ~is_rounding, advantage, 0), shared


class GRPO(PPO):
    group_size: Annotated[int, Field(ge=2)] = struct.field(pytree_node=False)
    gae_lambda: Fraction = struct.field(default=1.0, kw_only=True)
    value_weight: float = struct.field(default=0.0, kw_only=True)

    @property
    def source(self) -> Groups:
        return Groups(self.spec.num_envs, self.group_size)

    def check(self, env: Environment) -> None:
        super().check(env)
        if self.spec.num_envs % self.group_size:
            raise InputError(
                f"arch.total_num_envs={self.spec.num_envs} does not divide into groups of "
                f"agent.group_size={self.group_size}."
            )

    def advantages(self, params: Any, rollout: Transition) -> Array:
        return group_advantages(self.rewards(rollout), rollout.last, self.gamma, self.group_size)[0]

    def learn(
        self, state: AgentState, rollout: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        given = self.rewards(rollout), rollout.last, self.gamma, self.group_size
        advantage, shared = group_advantages(*given)
        advantage /= advantage.std(where=shared) + 1e-8
        weight = shared / shared.mean()  # So that a mean is over the shared steps alone.
        seen = rollout.observation, rollout.action_mask
        samples = Sample(*seen, rollout.action, rollout.aux[0], advantage, target=weight)
        return self.fit(state, self.loss, samples, key, progress, self.epochs, self.num_minibatches)

    def objective(self, policy: Categorical, value: Array, batch: Sample) -> tuple[Array, Metrics]:
        """`batch.target` is each step's weight."""
        log_prob, weight = policy.log_prob(batch.action), batch.target
        loss, metrics = clipped_policy_loss(
            log_prob, batch.log_prob, batch.advantage, self.clip_epsilon, weight
        )
        entropy = (policy.entropy(batch.action) * weight).mean()
        barrier = (policy.operation_barrier() * weight).mean()
        loss += self.barrier_weight * barrier - self.entropy_weight * entropy
        return loss, metrics | {"entropy": entropy}
