"""What a policy's network says of states: its actions' probabilities or values, and its value."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.model import Model
from arcbase.agents.interface import Agent, Params, PolicyState
from arcbase.agents.learner import Learner
from arcbase.agents.q_learning import QLearner
from arcbase.envs.interface import Obs
from arcbase.envs.spaces import Continuous
from arcbase.experiment.evaluation.episodes import Evaluator

_CHUNK = 16  # steps


def has_outputs(agent: Agent) -> bool:
    """An agent that plans has no one distribution over the actions."""
    listed = not isinstance(agent.spec.action_space, Continuous)
    return isinstance(agent, Learner) and listed and not agent.uses_env_model


@jax.jit
def outputs(
    agent: Any, params: Params, state: PolicyState, observations: Obs, masks: Array
) -> tuple[PolicyState, Array, Array]:
    """For T steps of one episode: the policy state after them, f32[T, N, A], and f32[T]."""

    def read(scores: Any, value: Array) -> tuple[Array, Array]:
        if isinstance(agent, QLearner):
            return scores.plus(value).as_table(values=True), scores.plus(value).best_score()
        return jnp.exp(scores.as_table(values=False)), value

    def step(state: PolicyState, seen: Any) -> tuple[PolicyState, Any]:
        """Only the agent knows how its memory reaches the heads, so we watch those as it plays."""
        heads = []

        def watch(method: Any, args: Any, kwargs: Any, called: Any) -> Any:
            result = method(*args, **kwargs)
            heads.extend([result] * (called.method_name == "heads"))
            return result

        with nn.intercept_methods(watch):
            state, _ = agent.play_with_state(params, state, *seen, jax.random.key(0), True)
        return state, read(*(heads[-1] if heads else agent.forward(params, *seen)))

    steps = jax.tree.map(lambda x: x[:, None], (observations, masks))
    if state is None and isinstance(agent.model, Model):
        state = agent.initial_state(params, jax.tree.map(itemgetter(0), steps[0]), False)
    if state is None or not isinstance(agent.model, Model):
        return None, *read(*agent.forward(params, observations, masks))
    state, (tables, values) = jax.lax.scan(step, state, steps)
    return state, tables[:, 0], values[:, 0]


def along(evaluator: Evaluator, params: Params, index: int, actions: list[Any]) -> Iterator[Any]:
    """The table and the value before each action of the evaluation's episode of this index."""
    env, env_params, policy_state = evaluator.env, evaluator.env_params, None
    state = _start(env, env_params, index)
    for first in range(0, len(actions), _CHUNK):
        own = actions[first : first + _CHUNK]
        padded = jax.tree.map(lambda *x: np.stack(x), *own, *own[-1:] * (_CHUNK - len(own)))
        state, seen = _replayed(env, env_params, state, padded)
        policy_state, *found = outputs(evaluator.agent, params, policy_state, *seen)
        yield from zip(*(np.asarray(x)[: len(own)] for x in found), strict=True)


@partial(jax.jit, static_argnums=0)
def _start(env: Any, env_params: Any, index: int) -> Any:
    return env.reset(jax.random.key(0), env_params, index)[0]


@partial(jax.jit, static_argnums=0)
def _replayed(env: Any, env_params: Any, state: Any, actions: Any) -> Any:
    def step(state: Any, action: Any) -> Any:
        return env.step(state, action, env_params)[0], env.observe(state, env_params)

    return jax.lax.scan(step, state, actions)
