"""DQN (Mnih et al. 2015) with double Q-learning, n-step returns and a slowly moving target."""

from typing import Any

import flashbax
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.interface import AgentState, Fraction, Metrics, Transition
from arcbase.agents.q_learning import QLearner, Sample
from arcbase.agents.returns import n_step_returns
from arcbase.envs.errors import InputError


class DQN(QLearner):
    replay_steps: PositiveInt = struct.field(pytree_node=False)
    batch_size: PositiveInt = struct.field(pytree_node=False)
    gradient_steps: PositiveInt = struct.field(pytree_node=False)
    n_step: PositiveInt = struct.field(pytree_node=False)
    target_rate: Fraction

    def check(self, env: Any) -> None:
        super().check(env)
        if self.n_step > self.rollout_steps:
            raise InputError(
                f"agent.n_step={self.n_step} exceeds agent.rollout_steps={self.rollout_steps}, "
                "so the first update would have no whole sequence to learn from."
            )
        if self.replay_steps < (needed := self.spec.num_envs * self.rollout_steps):
            raise InputError(
                f"agent.replay_steps={self.replay_steps} cannot hold a rollout of {needed} steps. "
                "Raise it, or lower arch.total_num_envs."
            )

    @property
    def replay(self) -> Any:
        return flashbax.make_trajectory_buffer(
            add_batch_size=self.spec.num_envs,
            max_length_time_axis=self.replay_steps // self.spec.num_envs,
            min_length_time_axis=self.n_step,
            sample_batch_size=self.batch_size,
            sample_sequence_length=self.n_step,
            period=1,
        )

    def init(self, params: Any) -> AgentState:
        observation = self.spec.observation_space.zeros()
        mask = jnp.packbits(self.spec.action_space.open_mask())
        action = self.spec.action_space.sample(jax.random.key(0))
        zero, false = jnp.float32(0), jnp.bool_(False)
        step = Transition(observation, mask, action, zero, zero, false, observation, mask, None)
        replay = jax.tree.map(jnp.zeros_like, self.replay.init(step))  # It starts uninitialised.
        return super().init(params).replace(memory={"target": params, "replay": replay})

    def remember(self, replay: Any, rollout: Transition) -> Any:
        def pack(mask: Array) -> Array:  # Masks would otherwise be most of the buffer.
            return jnp.packbits(mask.reshape(*rollout.reward.shape, -1), axis=-1)

        steps = rollout.replace(
            action_mask=pack(rollout.action_mask),
            next_action_mask=pack(rollout.next_action_mask),
            notes=None,
        )
        return self.replay.add(replay, jax.tree.map(lambda x: x.swapaxes(0, 1), steps))

    def recall(self, replay: Any, key: Array) -> Transition:
        """Sequences of consecutive steps, [n_step, batch_size, ...], with their masks packed."""
        return jax.tree.map(lambda x: x.swapaxes(0, 1), self.replay.sample(replay, key).experience)

    def targets(self, params: Any, target_params: Any, steps: Transition) -> Sample:
        rewards, weight, final = n_step_returns(
            self.learned_reward(steps.reward), self.gamma * steps.discount, steps.last
        )
        first = jax.tree.map(lambda x: x[0], steps)
        end = jax.tree.map(lambda x: x[final, jnp.arange(len(final))], steps)
        reached = end.next_obs, self._unpack(end.next_action_mask)
        best = self.q_values(params, *reached).best()
        target = rewards + weight * self.q_values(target_params, *reached).score(best)
        return Sample(first.observation, self._unpack(first.action_mask), first.action, target)

    def learn(
        self, state: AgentState, rollout: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        replay = self.remember(state.memory["replay"], rollout)

        def step(state: AgentState, key: Array) -> tuple[AgentState, Metrics]:
            batch = self.targets(state.params, state.memory, self.recall(replay, key))
            state, metrics = self.descend(state, self.loss, batch, progress)
            target = optax.incremental_update(state.params, state.memory, self.target_rate)
            return state.replace(memory=target), metrics

        keys = jax.random.split(key, self.gradient_steps)
        state, metrics = jax.lax.scan(step, state.replace(memory=state.memory["target"]), keys)
        state = state.replace(memory={"target": state.memory, "replay": replay})
        return state, jax.tree.map(jnp.mean, metrics) | {"epsilon": self.epsilon(progress)}

    def _unpack(self, packed: Array) -> Array:
        like = self.spec.action_space.open_mask()
        return jnp.unpackbits(packed, axis=-1, count=like.size).reshape(-1, *like.shape) == 1
