"""Beam search in the environment's model, guided by a frozen policy and its value."""

from functools import partial
from operator import itemgetter
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from pydantic import Field, NonNegativeFloat

from arcbase.agents.frozen import Frozen
from arcbase.agents.heads.distributions import RULED_OUT
from arcbase.agents.interface import Params
from arcbase.envs.arc.grids import choose
from arcbase.envs.errors import InputError
from arcbase.envs.hashing import fold, words
from arcbase.envs.interface import Action, Environment, EnvState, Obs
from arcbase.envs.previews import Preview, PreviewedActions
from arcbase.envs.rows import update_rows
from arcbase.envs.spaces import Discrete

MAX_WIDTH = 4096
_CHUNK = 16  # nodes that are expanded together
_KEPT = 4  # episodes. Two attempts at each of several test inputs can need more than two.


class Nodes(NamedTuple):
    """N states of the model, each with the way there and the ways on."""

    state: EnvState
    actions: Array  # i32[N, T], -1 after the last
    reward: Array  # f32[N], the total so far
    ended: Array  # bool[N]. Such a node has one way on, which does nothing and ends.
    log_probs: Array  # f32[N, A], of the actions so far and each next one
    value: Array  # f32[N, 1], or with one for each next action
    preview: Preview  # [N, A]
    outcome: Any  # [N], if the environment has one


class Endings(NamedTuple):
    """The K best whole episodes with different answers, the best first."""

    parent: Nodes  # [K], before the last action
    action: Array  # i32[K]
    reward: Array  # f32[K], at most `enough_reward`; -inf where there is no episode
    flawed: Array  # bool[K]
    answer: Array  # u32[K]


class BeamSearch(Frozen):
    """Plans once, in an episode's first step. The policy state has the actions still to take."""

    beam_width: Annotated[int, Field(ge=1, le=MAX_WIDTH)] = struct.field(pytree_node=False)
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
            search = partial(self.search, params, root, key, greedy)
            return jax.lax.cond(left[0] < 0, lambda: search().actions[0], lambda: left)

        keys = jax.random.split(key, len(mask))
        actions = jax.lax.map(planned, (state, self.env_model.state, keys))
        return jnp.pad(actions[:, 1:], ((0, 0), (0, 1)), constant_values=-1), actions[:, 0]

    @property
    def ranks_outcomes(self) -> bool:
        return isinstance(self.spec.action_space, PreviewedActions)

    def best_outcomes(self, params: Params, observation: Obs, key: Array) -> Any:
        def best(own: tuple[EnvState, Array]) -> Any:
            return self.search(params, *own, greedy=True).outcome

        keys = jax.random.split(key, len(jax.tree.leaves(observation)[0]))
        return jax.lax.map(best, (self.env_model.state, keys))

    def guide(self, params: Params, observation: Obs, mask: Array) -> tuple[Array, Array]:
        """The actions' log-probabilities, and the return to come."""
        distribution, value = self.forward(params, observation, mask)
        return jax.nn.log_softmax(distribution.table[:, 0]), value[:, None]

    def search(self, params: Params, root: EnvState, key: Array, greedy: bool) -> Nodes:
        """The ends of the K best episodes found. The best fills any spare rows.

        It stops when two answers are good enough, or after one more, narrow depth than the first
        needed. A last turn of the same loop takes those episodes' last actions, so that the
        environment's step is compiled once.
        """
        limit, rows = self.spec.max_episode_steps, max(self.beam_width, _KEPT)
        step, kept = jax.jit(self.env_model.step), np.minimum(np.arange(rows), _KEPT - 1)

        def good(best: Endings) -> Array:
            return ((best.reward >= self.enough_reward) & ~best.flawed).sum()

        def deeper(loop: tuple[Any, ...]) -> tuple[Any, ...]:
            depth, nodes, seen, before, searching, _ = loop
            # A child that is known to end needs no place in the beam: `_ranked` has had it.
            scores = jnp.where(nodes.preview.ends, RULED_OUT, self._scores(nodes))
            if not greedy:
                scores += jax.random.gumbel(jax.random.fold_in(key, depth), scores.shape)
            chosen, needed, digests = _select(scores, nodes.preview, seen, self.beam_width)
            needed &= (good(before) == 0) | (np.arange(rows) < _CHUNK)

            # In the last turn the first rows hold the endings' parents.
            parents = choose(searching, _rows(nodes, slice(_KEPT)), before.parent)
            nodes = jax.tree.map(lambda x, top: x.at[:_KEPT].set(top), nodes, parents)
            chosen = jnp.where(searching, chosen, kept * scores.shape[1] + before.action[kept])
            needed = jnp.where(searching, needed, np.arange(rows) < _KEPT)
            empty = nodes._replace(log_probs=jnp.full_like(nodes.log_probs, RULED_OUT))
            expand = partial(self._children, step, params, nodes, depth)
            nodes = update_rows(needed, expand, chosen, empty, min(rows, _CHUNK))

            best = choose(searching, self._ranked(before, nodes), before)
            more = needed.any() & (good(before) == 0) & (good(best) < 2) & (depth + 1 < limit)
            return depth + 1, nodes, seen.at[:, depth].set(digests), best, more, searching

        observed = jax.tree.map(lambda x: x[None], self.env_model.observe(root))
        log_probs, value = _rows(self.guide(params, *observed), 0)
        zero, unknown = jnp.int32(0), _no_preview(jnp.uint32(1), log_probs.shape)
        outcome = jax.tree.map(jnp.zeros_like, step.eval_shape(root, zero)[1].extras.get("outcome"))
        way = jnp.full(limit, -1), jnp.float32(0), jnp.bool_(False)
        first = Nodes(root, *way, log_probs, value, unknown, outcome)
        nodes = _repeated(first, rows)
        nodes = nodes._replace(log_probs=nodes.log_probs.at[1:].set(RULED_OUT))
        none = Endings(first, zero, jnp.float32(-jnp.inf), jnp.bool_(False), jnp.uint32(0))
        seen, best = jnp.zeros((2, limit, rows), jnp.uint32), _repeated(none, _KEPT)
        start = 0, nodes, seen, best, True, True
        _, nodes, _, best, *_ = jax.lax.while_loop(lambda loop: loop[-1], deeper, start)
        ends = jax.vmap(choose)(best.parent.ended, best.parent, _rows(nodes, slice(_KEPT)))
        return _rows(ends, np.arange(_KEPT) * jnp.isfinite(best.reward))

    def _scores(self, nodes: Nodes) -> Array:
        return nodes.log_probs + self.value_weight * (nodes.reward[:, None] + nodes.value)

    def _children(
        self, step: Any, params: Params, nodes: Nodes, depth: Array, chosen: Array
    ) -> Nodes:
        parent, action = jnp.divmod(chosen, nodes.log_probs.shape[1])
        before = _rows(nodes, parent)
        state, timestep = jax.vmap(step)(before.state, action)
        mask, ended = timestep.action_mask, timestep.last()
        unknown = _no_preview(fold(jnp.uint32(chosen[0]), depth), mask.shape)
        preview, numbers = timestep.extras.get("preview", unknown), np.arange(mask.shape[1])

        # No reward has taught a policy to choose among variants. They follow the first of them.
        is_first = preview.first == numbers
        log_probs, value = self.guide(params, timestep.observation, mask & is_first)
        log_probs = jnp.take_along_axis(log_probs, preview.first, 1) - 1.0 * ~is_first
        log_probs = jnp.where(mask, log_probs, RULED_OUT)
        log_probs = jnp.where(ended[:, None], RULED_OUT * (numbers > 0), log_probs)
        log_probs += nodes.log_probs[parent, action][:, None]

        to_come = jnp.where(ended[:, None], 0, preview.reward)
        preview = preview._replace(reward=to_come, ends=preview.ends | ended[:, None])
        actions = before.actions.at[np.arange(len(action)), (before.actions >= 0).sum(1)].set(
            action
        )
        reward, outcome = before.reward + timestep.reward, timestep.extras.get("outcome")
        return Nodes(state, actions, reward, ended, log_probs, value, preview, outcome)

    def _ranked(self, best: Endings, nodes: Nodes) -> Endings:
        """With the endings that these nodes offer. Of equals, the shorter and the likelier wins."""
        preview = nodes.preview
        reward = jnp.minimum(nodes.reward[:, None] + preview.reward, self.enough_reward)
        reward = jnp.where(preview.ends & (nodes.log_probs > RULED_OUT / 2), reward, -jnp.inf)
        old = *best[2:], jnp.full(_KEPT, jnp.inf)
        new = reward, preview.flawed, preview.answer, self._scores(nodes)
        reward, flawed, answer, scores = (
            jnp.hstack([a, b.ravel()]) for a, b in zip(old, new, strict=True)
        )

        def next_best(left: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            top = left == left.max()
            top &= ~flawed | ~(top & ~flawed).any()
            winner = jnp.where(top, scores, -jnp.inf).argmax()
            return jnp.where(answer == answer[winner], -jnp.inf, left), (winner, left[winner])

        winners, reward = jax.lax.scan(next_best, reward, length=_KEPT)[1]
        parent, action = jnp.divmod(winners - _KEPT, nodes.log_probs.shape[1])
        earlier, found = _rows(best[:2], winners), (_rows(nodes, parent), action)
        way = jax.vmap(choose)(winners < _KEPT, earlier, found)
        return Endings(*way, reward, flawed[winners], answer[winners])


def _select(scores: Array, preview: Preview, seen: Array, width: int) -> tuple[Array, Array, Array]:
    """The best children that are new, which of the places they fill, and their two digests.

    Variants of one state earn the same and differ in their answers. They would crowd out the other
    states, so they get an eighth of the places.
    """
    share, is_first = -(-width // 8), preview.first == np.arange(scores.shape[1])
    least = jax.lax.top_k(jnp.where(is_first, RULED_OUT, scores).ravel(), share)[0].min()
    scores = jnp.where(is_first | (scores >= least), scores, RULED_OUT)
    scores, best = jax.lax.top_k(scores.ravel(), min(2 * width, scores.size))
    digests = jnp.stack([preview.digest.ravel()[best], preview.variant.ravel()[best]])

    def is_known(own: Array, earlier: Array) -> Array:
        return jnp.tril(own[:, None] == own, -1).any(1) | (own[:, None] == earlier.ravel()).any(1)

    is_variant, is_copy = jax.vmap(is_known)(digests, seen)
    new = (scores > RULED_OUT / 2) & ~is_copy
    new &= ~is_variant | (jnp.cumsum(new & is_variant) <= share)
    new &= jnp.cumsum(new) <= width
    rows = seen.shape[-1]  # A narrow beam has spare ones.
    (kept,) = jnp.nonzero(new, size=rows)
    return best[kept], jnp.arange(rows) < new.sum(), digests[:, kept]


def _no_preview(seed: Array, shape: tuple[int, ...]) -> Preview:
    """No action is known to end, and every result is taken to be new."""
    apart, never = words(seed, *shape), jnp.zeros(shape, bool)
    itself = jnp.broadcast_to(jnp.arange(shape[-1]), shape)
    return Preview(jnp.zeros(shape), never, apart, apart, itself, apart, never)


def _rows[T](tree: T, index: Any) -> T:
    return jax.tree.map(itemgetter(index), tree)


def _repeated[T](one: T, count: int) -> T:
    return jax.tree.map(lambda x: jnp.broadcast_to(x, (count, *jnp.shape(x))), one)
