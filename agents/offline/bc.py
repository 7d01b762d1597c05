"""Behaviour cloning: the likelihood of the recorded actions. This is supervised learning, not RL.

It has the parameters of PPO or DQN with the same network, so `init_from` can warm-start them.
"""

import flax.linen as nn
from jax import Array

from arcbase.agents.heads.model import make_model
from arcbase.agents.interface import AgentState, Metrics, Params
from arcbase.agents.offline.learner import OfflineLearner, allowed_mean
from arcbase.agents.sources import Transition
from arcbase.envs.interface import Action, Obs


def cloning_loss(log_prob: Array) -> Array:
    """-mean(log π(a|s)), over f32[B]."""
    return allowed_mean(-log_prob, log_prob)


class BehaviourCloning(OfflineLearner):
    @property
    def model(self) -> nn.Module:
        return make_model(self.network, self.spec).for_policy()

    def learn(
        self, state: AgentState, steps: Transition, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        data = steps.observation, steps.action_mask, steps.action
        return self.fit(state, self.loss, data, key, progress, 1, self.num_minibatches)

    def loss(self, params: Params, batch: tuple[Obs, Array, Action]) -> tuple[Array, Metrics]:
        observation, action_mask, action = batch
        policy, _ = self.forward(params, observation, action_mask)
        return cloning_loss(policy.log_prob(action)), {}
