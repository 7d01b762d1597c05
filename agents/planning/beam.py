"""Beam search in the environment's model, guided by a frozen policy and its value."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from pydantic import NonNegativeFloat, PositiveInt

from arcbase.agents.frozen import Frozen
from arcbase.agents.heads.distributions import RULED_OUT
from arcbase.agents.interface import Params
from arcbase.envs.errors import InputError
from arcbase.envs.hashing import fold, words
from arcbase.envs.interface import Action, Environment, EnvState, Obs
from arcbase.envs.rows import update_rows
from arcbase.envs.spaces import Discrete

_CHUNK = 16  # nodes that are expanded together


class Nodes(NamedTuple):
    """N states of the model, each with the way there and the ways on."""

    state: EnvState
    actions: Array  # i32[N, T], -1 after the last
    reward: Array  # f32[N], the total so far
    value: Array  # f32[N, 1], or with one for each next action
    ended: Array  # bool[N]
    log_probs: Array  # f32[N, A], of the actions so far and each next one
    digests: Array  # u32[N, A], equal for next states that are equal


class BeamSearch(Frozen):
    """Plans once, in an episode's first step. The policy state has the actions still to take."""

    beam_width: PositiveInt = struct.field(pytree_node=False)
    value_weight: NonNegativeFloat
    enough_reward: float
    uses_env_model = True

    def check(self, env: Environment) -> None:
        super().check(env)
        if not isinstance(self.spec.action_space, Discrete):
            raise InputError("agent=beam needs discrete actions, as in env=arc_task.")

    def initial_state(self, params: Params, observation: Obs, training: bool) -> Array:
        return jnp.full((len(jax.tree.leaves(observation)[0]), self.spec.max_episode_steps), -1)

    def play_with_state(
        self, params: Params, state: Array, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[Array, Action]:
        def planned(own: tuple[Array, EnvState, Array]) -> Array:
            left, root, key = own
            return jax.lax.cond(
                left[0] < 0, lambda: self.search(params, root, key, greedy), lambda: left
            )

        keys = jax.random.split(key, len(mask))
        actions = jax.lax.map(planned, (state, self.env_model.state, keys))
        return jnp.pad(actions[:, 1:], ((0, 0), (0, 1)), constant_values=-1), actions[:, 0]

    def guide(self, params: Params, observation: Obs, mask: Array) -> tuple[Array, Array]:
        """The actions' log-probabilities, and the return to come."""
        distribution, value = self.forward(params, observation, mask)
        return jax.nn.log_softmax(distribution.table[:, 0]), value[:, None]

    def search(self, params: Params, root: EnvState, key: Array, greedy: bool) -> Array:
        """The actions of the best episode found. It stops at the first depth with a good one."""
        width, limit = self.beam_width, self.spec.max_episode_steps
        chunk = min(width, _CHUNK)

        def children(nodes: Nodes, chosen: Array, depth: Array) -> Nodes:
            parent, action = jnp.divmod(chosen, nodes.log_probs.shape[1])
            before = jax.tree.map(lambda x: x[parent], nodes)
            state, timestep = jax.vmap(self.env_model.step)(before.state, action)
            log_probs, value = self.guide(params, timestep.observation, timestep.action_mask)
            log_probs += nodes.log_probs[parent, action][:, None]
            log_probs = jnp.where(timestep.last()[:, None], RULED_OUT, log_probs)
            apart = words(fold(jnp.uint32(chosen[0]), depth), *log_probs.shape)
            digests = timestep.extras.get("result_digests", apart)
            actions = before.actions.at[:, depth].set(action)
            reward = before.reward + timestep.reward
            return Nodes(state, actions, reward, value, timestep.last(), log_probs, digests)

        def deeper(loop: tuple[Any, ...]) -> tuple[Any, ...]:
            depth, nodes, seen, best_reward, best = loop
            scores = nodes.log_probs + self.value_weight * (nodes.reward[:, None] + nodes.value)
            if not greedy:
                scores += jax.random.gumbel(jax.random.fold_in(key, depth), scores.shape)
            scores, chosen = jax.lax.top_k(scores.ravel(), min(2 * width, scores.size))
            digests = nodes.digests.ravel()[chosen]
            known = jnp.tril(digests[:, None] == digests, -1).any(1)
            new = (scores > RULED_OUT / 2) & ~known & (digests[:, None] != seen.ravel()).all(1)
            (kept,) = jnp.nonzero(new, size=width)
            needed = np.arange(width) < new.sum()

            empty = nodes._replace(
                ended=jnp.zeros(width, bool), log_probs=jnp.full_like(nodes.log_probs, RULED_OUT)
            )
            nodes = update_rows(
                needed, lambda x: children(nodes, x, depth), chosen[kept], empty, chunk
            )
            rewards = jnp.where(nodes.ended & needed, nodes.reward, -jnp.inf)
            # Of the episodes that are good enough, the likeliest.
            winner = jnp.minimum(rewards, self.enough_reward).argmax()
            best = jnp.where(rewards[winner] > best_reward, nodes.actions[winner], best)
            seen = seen.at[depth].set(digests[kept])
            return depth + 1, nodes, seen, jnp.maximum(rewards[winner], best_reward), best

        seen = jax.tree.map(lambda x: x[None], self.env_model.observe(root))
        log_probs, value = self.guide(params, *seen)
        digests = 1 + jnp.arange(log_probs.size, dtype=jnp.uint32)
        none, zero = jnp.full(limit, -1), jnp.float32(0)
        first = Nodes(root, none, zero, value[0], jnp.bool_(False), log_probs[0], digests)
        nodes = jax.tree.map(lambda x: jnp.broadcast_to(x, (width, *jnp.shape(x))), first)
        nodes = nodes._replace(log_probs=nodes.log_probs.at[1:].set(RULED_OUT))
        likeliest = none.at[0].set(log_probs[0].argmax())  # in case no episode ends
        start = 0, nodes, jnp.zeros((limit, width), jnp.uint32), -jnp.inf, likeliest
        return jax.lax.while_loop(
            lambda loop: (loop[0] < limit) & (loop[3] < self.enough_reward), deeper, start
        )[-1]
