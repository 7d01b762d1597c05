"""DQN with hindsight experience replay (Andrychowicz et al. 2017, arXiv 1707.01495).

The goal is the answer channel. A relabelled step takes as its goal a grid that its episode came to
within `horizon` steps, and is paid what the environment would have paid with that target. Unlike
the paper's "future" goals, these include the step's own grid, from which any edit is a mistake.
A goal must have the true target's size: tiny grids are easy, and would teach the agent to shrink.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.dqn import DQN
from arcbase.agents.interface import Fraction
from arcbase.agents.sources import ReplayBuffer, Transition
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Environment, EnvParams


def future_goals(steps: Transition, key: Array) -> Array:
    """int8[B, H, W]: the first grid of `steps`, or any later one of the same episode."""
    grids = jnp.concatenate([steps.observation[:1, ..., 0], steps.next_obs[..., 0]])
    remaining = (jnp.cumsum(steps.last, 0) - steps.last == 0).sum(0)
    chosen = jax.random.randint(key, remaining.shape, 0, remaining + 1)
    return grids[chosen, jnp.arange(len(chosen))]


def relabelled(steps: Transition, goal: Array, env: Any, env_params: EnvParams) -> Transition:
    """Steps of [T, B], as they would have been with the targets int8[B, H, W]."""
    pay = jax.vmap(partial(env.rewards_towards, params=env_params))
    before, after = steps.observation[..., 0], steps.next_obs[..., 0]
    reward, cell_reward = jax.vmap(partial(pay, goal))(steps.action["operation"], before, after)
    return steps.replace(
        observation=steps.observation.at[..., 1].set(goal),
        next_obs=steps.next_obs.at[..., 1].set(goal),
        reward=reward,
        cell_reward=cell_reward,
    )


@dataclass(frozen=True, kw_only=True)
class HindsightBuffer(ReplayBuffer):
    """Draws `sequence_length` steps to find a goal among, and gives the first `n_step`."""

    n_step: int
    relabel_fraction: Any

    def next_batch(self, state: Any, rollout: Transition, *given: Any) -> tuple[Any, Any]:
        state, sample = super().next_batch(state, rollout)
        env, env_params, _ = given

        def sample_with_hindsight(key: Array) -> Transition:
            sample_key, goal_key, coin_key = jax.random.split(key, 3)
            steps = sample(sample_key)
            chosen = jax.random.bernoulli(coin_key, self.relabel_fraction, (self.batch_size, 1, 1))
            goal, target = future_goals(steps, goal_key), steps.observation[0, ..., 1]
            chosen &= ((goal >= 0) == (target >= 0)).all((1, 2), keepdims=True)
            goal = jnp.where(chosen, goal, target)
            first = jax.tree.map(lambda x: x[: self.n_step], steps)
            return relabelled(first, goal, env, env_params)

        return state, sample_with_hindsight


class HindsightDQN(DQN):
    horizon: PositiveInt = struct.field(pytree_node=False)
    relabel_fraction: Fraction

    @property
    def source(self) -> HindsightBuffer:
        sizes = self.spec.num_envs, self.replay_steps, self.batch_size, self.horizon
        return HindsightBuffer(*sizes, n_step=self.n_step, relabel_fraction=self.relabel_fraction)

    def check(self, env: Environment) -> None:
        super().check(env)
        if "target" not in getattr(self.spec.observation_space, "channels", ()):
            raise InputError(
                "Hindsight relabels the answer channel, so it needs env=arc and "
                "env.observation_wrappers.answer_grid=true."
            )
        if not self.n_step <= self.horizon <= self.rollout_steps:
            raise InputError(
                f"agent.horizon={self.horizon} must be from agent.n_step={self.n_step} to "
                f"agent.rollout_steps={self.rollout_steps}."
            )
