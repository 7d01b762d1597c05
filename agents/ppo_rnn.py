"""Recurrent PPO: a GRU between the torso and the heads.

It differs from ppo.py by a hidden state, which is zero at an episode's start, and by minibatches
of whole environments, whose steps are replayed in order from the state at the rollout's start.
"""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from pydantic import PositiveInt

from arcbase.agents.heads.action_scorer import ActionScorer, ScoringModel
from arcbase.agents.heads.model import Model
from arcbase.agents.interface import AgentState, Metrics, Params
from arcbase.agents.ppo import PPO, Sample
from arcbase.agents.returns import next_state_values
from arcbase.agents.sources import Transition
from arcbase.envs.errors import InputError
from arcbase.envs.interface import Action, Environment, Obs


class RecurrentModel(Model):
    @nn.compact
    def __call__(  # type: ignore[override]
        self, hidden: Array, observation: Obs, action_mask: Array, last: Array
    ) -> tuple[Array, Any, Array]:
        """The hidden state after T steps, and each step's policy and value.

        `hidden` is f32[B, width] and `last` bool[B, T]; the others are [B × T, ...].
        """
        encoding = self.encode(observation)

        def step(gru: nn.Module, hidden: Array, x: Array, last: Array) -> tuple[Array, Array]:
            hidden, output = gru(hidden, x)
            return jnp.where(last[:, None], 0, hidden), output

        shared: Any = {"variable_broadcast": "params", "split_rngs": {"params": False}}
        gru, inputs = (
            nn.GRUCell(hidden.shape[-1]),
            nn.LayerNorm()(encoding.pooled).reshape(*last.shape, -1),
        )
        hidden, outputs = nn.scan(step, in_axes=1, out_axes=1, **shared)(gru, hidden, inputs, last)
        outputs = outputs.reshape(last.size, -1)
        encoding = encoding._replace(pooled=jnp.hstack([encoding.pooled, outputs]))
        if (cells := encoding.cells) is not None:  # So that the memory can change the chosen cell.
            scale = nn.Dense(cells.shape[-1], kernel_init=nn.initializers.zeros)(outputs)
            encoding = encoding._replace(cells=cells * (1 + scale[:, None, None]))
        return hidden, *self.heads(encoding, action_mask)


class RecurrentScoringModel(RecurrentModel, ScoringModel):
    """The same memory, round the action scorer's `encode` and `heads`."""


class RecurrentPPO(PPO):
    hidden_width: PositiveInt = struct.field(pytree_node=False)

    @property
    def model(self) -> nn.Module:
        if isinstance(self.network, ActionScorer):
            return RecurrentScoringModel(
                self.network.make_model(self.spec).torso, self.spec.action_space
            )
        return RecurrentModel(self.network, self.spec.action_space).for_policy()

    def check(self, env: Environment) -> None:
        if hasattr(self.network, "make_model") and not isinstance(self.network, ActionScorer):
            raise InputError("agent=ppo_rnn needs a plain torso, such as network=cells.")
        super().check(env)

    def step(self, params: Params, hidden: Array, observation: Obs, action_mask: Array) -> Any:
        """The hidden state, policy and value after one step."""
        last = jnp.zeros((len(hidden), 1), bool)
        return self.model.apply(params, hidden, observation, action_mask, last)

    def init_params(self, key: Array) -> Params:
        observation, mask = self.spec.observation_space.zeros(1), self.spec.action_space.open_mask()
        hidden, last = jnp.zeros((1, self.hidden_width)), jnp.zeros((1, 1), bool)
        return self.model.init(key, hidden, observation, mask[None], last)

    def initial_state(self, params: Params, observation: Obs, training: bool) -> Array:
        return jnp.zeros((len(jax.tree.leaves(observation)[0]), self.hidden_width))

    def act_with_state(
        self, params: Params, state: Array, obs: Obs, mask: Array, key: Array, progress: Array
    ) -> tuple[Array, Action, Any]:
        hidden, policy, value = self.step(params, state, obs, mask)
        action = policy.sample(key)
        return hidden, action, (policy.log_prob(action), value, hidden)

    def play_with_state(
        self, params: Params, state: Array, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[Array, Action]:
        hidden, policy, _ = self.step(params, state, obs, mask)
        return hidden, policy.sample(None if greedy else key)

    def next_values(self, params: Params, rollout: Transition) -> Array:
        def value_of(observation: Obs, action_mask: Array, hidden: Array) -> Array:
            return self.step(params, hidden, observation, action_mask)[2]

        # A truncated step bootstraps with the memory of its own episode, before it was cleared.
        _, value, hidden = rollout.aux
        return next_state_values(value_of, rollout, value, hidden)

    def learn(
        self, state: AgentState, rollout: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        log_prob, value, _ = rollout.aux
        samples = self.samples(rollout, log_prob, value, self.next_values(state.params, rollout))
        by_env = jax.tree.map(lambda x: x.swapaxes(0, 1), (samples, rollout.last))
        data = rollout.policy_state[0], *by_env
        return self.minibatch_epochs(
            state, self.sequence_loss, data, key, progress, self.epochs, self.num_minibatches
        )

    def sequence_loss(
        self, params: Params, data: tuple[Array, Sample, Array]
    ) -> tuple[Array, Metrics]:
        hidden, sequences, last = data
        batch = jax.tree.map(lambda x: x.reshape(last.size, *x.shape[2:]), sequences)
        outputs: Any = self.model.apply(params, hidden, batch.observation, batch.action_mask, last)
        return self.objective(outputs[1], outputs[2], batch)
