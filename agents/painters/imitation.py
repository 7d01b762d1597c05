"""Imitation: a painter is told each demonstration's output. This is supervised learning, not RL.

It has the parameters of PPO or PQN with the same network, so `init_from` can warm-start them.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.agents.interface import AgentState, Metrics
from arcbase.agents.learner import Learner
from arcbase.agents.painters.networks import Painter
from arcbase.agents.painters.pictures import colour_loss, size_loss
from arcbase.envs.arc.environment import ArcEnv, Example
from arcbase.envs.errors import InputError


class Imitation(Learner):
    """A step is one demonstration shown: each update takes `rollout_steps` gradient steps."""

    def check(self, env: Any) -> None:
        if not isinstance(self.network, Painter):
            raise InputError("agent=imitation needs a painter, such as network=painter_pointer.")
        super().check(env)

    def lessons(self, env: ArcEnv, env_params: Any, key: Array) -> Example:
        keys = jax.random.split(key, (self.rollout_steps, self.spec.num_envs))
        return jax.vmap(jax.vmap(partial(env.example, params=env_params)))(keys)

    def learn(
        self, state: AgentState, rollout: Any, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        def step(state: AgentState, batch: Example) -> tuple[AgentState, Metrics]:
            return self.descend(state, self.loss, batch, progress)

        state, metrics = jax.lax.scan(step, state, rollout)
        return state, jax.tree.map(jnp.mean, metrics)

    def loss(self, params: Any, batch: Example) -> tuple[Array, Metrics]:
        picture = self.picture(params, batch.observation)
        return colour_loss(picture.colours, batch.target) + size_loss(picture, batch.target), {}
