"""The compiled part of training: many updates, for every seed.

Random keys depend on the seed, the task and the update's number alone, so it makes no difference
to the result where Python wakes up.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.random import fold_in
from jax.sharding import Mesh

from arcbase.agents.interface import Params
from arcbase.agents.networks.cropping import is_worth_cropping
from arcbase.envs.jit import jit
from arcbase.experiment.keys import PARAMS, RESETS, TASKS, UPDATES, key_for
from arcbase.experiment.training.devices import split_among
from arcbase.experiment.training.update import Carry, Parts, Totals, first_carry, update

CHUNK_SECONDS = 1.0  # how often Python wakes, to move the bar and look for signals


class TrainState(struct.PyTreeNode):
    """Its arrays have a leading axis of seeds."""

    seed: Array  # u32
    carry: Carry  # With a policy per task, it has an axis of tasks after that of seeds.
    totals: Totals  # since the last evaluation


def over_seeds[T](parts: Parts, function: Callable[..., T], *args: Any) -> T:
    """`vmap`, unless one seed's work fills the device: unbatched code is then faster."""
    if len(jax.tree.leaves(args)[0]) == 1:
        return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], args)))
    if parts.num_policies or is_worth_cropping(getattr(parts.agent.spec.action_space, "canvas", 0)):
        return jax.lax.map(lambda one: function(*one), args)
    return jax.vmap(function)(*args)


def all_finite(arrays: Any) -> Array:
    return jnp.isfinite(jnp.concatenate([x.ravel() for x in jax.tree.leaves(arrays)])).all()


@jit(level=0)
def start(parts: Parts, seeds: Any, params: Params) -> TrainState:
    """The state before the first update; `params` may be None, for fresh ones."""

    def one_policy(parts: Parts, key: Array, params: Params) -> tuple[Carry, Totals]:
        params = parts.agent.init_params(fold_in(key, PARAMS)) if params is None else params
        carry = first_carry(parts, fold_in(key, RESETS), params)
        # A weak type, as of `jnp.full(n, 1.0)`, would change in training and compile it again.
        carry = jax.tree.map(lambda x: jnp.asarray(x, jnp.asarray(x).dtype), carry)
        shapes = jax.eval_shape(update, parts, key, carry, jnp.float32(0))[1]
        return carry, jax.tree.map(jnp.zeros_like, shapes)

    def one_seed(seed: Array, params: Params) -> TrainState:
        if parts.num_policies is None:
            return TrainState(seed, *one_policy(parts, jax.random.key(seed), params))

        def one_task(two: tuple[Array, Params]) -> tuple[Carry, Totals]:
            env_params = parts.env.unwrapped.only_task(parts.env_params, two[0])
            key = fold_in(key_for(seed, TASKS), parts.task_seeds[two[0]])
            return one_policy(parts.replace(env_params=env_params), key, two[1])

        carry, totals = jax.lax.map(one_task, (jnp.arange(parts.num_policies), params))
        return TrainState(seed, carry, jax.tree.map(lambda x: x.sum(0), totals))

    return over_seeds(parts, one_seed, seeds, params)


@jit(static="mesh", donate="state")
def train(
    parts: Parts, mesh: Mesh, state: TrainState, first: int, stop: int, planned: int
) -> tuple[TrainState, Array, Array]:
    """Runs updates `first` to `stop`, with schedules that end at update `planned`.

    Returns the state, the number of updates done, and whether all is still finite; the loop ends
    with the first update that is not. The bounds are traced, so every chunk is the same program.
    """

    def one_seed(state: TrainState, number: Array) -> TrainState:
        key = fold_in(key_for(state.seed, UPDATES), number)
        carry, totals = update(parts, key, state.carry, jnp.minimum(number / planned, 1))
        return TrainState(state.seed, carry, jax.tree.map(jnp.add, state.totals, totals))

    def body(loop: tuple[TrainState, Array, Array]) -> tuple[TrainState, Array, Array]:
        state = over_seeds(parts, partial(one_seed, number=loop[1]), loop[0])
        return state, loop[1] + 1, all_finite((state.totals, state.carry.agent.params))

    loop = state, jnp.int32(first), jnp.bool_(True)
    with split_among(mesh):
        return jax.lax.while_loop(lambda loop: (loop[1] < stop) & loop[2], body, loop)
