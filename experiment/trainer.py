"""The compiled part of training: rollouts and updates, for any agent and environment.

Arrays in a `Carry` have a leading axis of seeds. Random keys depend on the seed and the update's
number alone, so it makes no difference to the result where Python wakes up between updates.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from arcbase.agents.interface import Agent, AgentState, Metrics, Transition
from arcbase.envs import InputError
from arcbase.envs.interface import Environment
from arcbase.experiment.compiling import jit

# What a seed's key is folded with, for each of its uses.
PARAMS, RESETS, UPDATES, EVALUATIONS = range(4)


class Totals(struct.PyTreeNode):
    """Sums since the last evaluation."""

    num_updates: Array
    diagnostics: Metrics
    num_episodes: Array
    episodes: Metrics


class Carry(struct.PyTreeNode):
    seed: Array  # u32
    agent: AgentState
    env: Any
    totals: Totals


def key_for(seed: Array, use: int) -> Array:
    return jax.random.fold_in(jax.random.key(seed), use)


def make_mesh(num_devices: int | None, num_envs: int) -> Mesh:
    visible = jax.device_count()
    count = num_devices or visible
    if count > visible:
        raise InputError(f"arch.num_devices={count}, but JAX sees only {visible}.")
    if num_envs % count:
        raise InputError(
            f"arch.total_num_envs={num_envs} does not divide among {count} devices. "
            f"Try arch.total_num_envs={-(-num_envs // count) * count}, or set arch.num_devices."
        )
    return Mesh(jax.devices()[:count], ("envs",), axis_types=(AxisType.Auto,))


def over_seeds[T](function: Callable[..., T], *args: Any) -> T:
    """`vmap`, except that one seed runs unbatched, which compiles and runs faster."""
    if len(jax.tree.leaves(args)[0]) > 1:
        return jax.vmap(function)(*args)
    return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], args)))


@jit(static_argnames="env")
def start(env: Environment, env_params: Any, agent: Agent, seeds: Any, params: Any) -> Carry:
    """The carry before the first update; `params` may be None, for fresh ones."""

    def one_seed(seed: Array, params: Any) -> Carry:
        params = agent.init_params(key_for(seed, PARAMS)) if params is None else params
        keys = jax.random.split(key_for(seed, RESETS), agent.spec.num_envs)
        env_state, _ = jax.vmap(env.reset, (0, None))(keys, env_params)
        state = agent.init(params)
        one_update = partial(_update, env, None, env_params, agent)
        shapes = jax.eval_shape(one_update, state, env_state, keys[0], 0.0)[2]
        return Carry(seed, state, env_state, jax.tree.map(jnp.zeros_like, shapes))

    return over_seeds(one_seed, seeds, params)


@jit(static_argnames=("env", "mesh"), donate_argnames="carry")
def train(
    env: Environment,
    mesh: Mesh,
    env_params: Any,
    agent: Agent,
    carry: Carry,
    first: int,
    stop: int,
    planned: int,
) -> tuple[Carry, Array, Array]:
    """Runs updates `first` to `stop`, with schedules that end at update `planned`.

    Returns the carry, the number of updates done, and whether all is still finite; the loop ends
    with the first update that is not. The bounds are traced, so every chunk is the same program.
    """

    def one_seed(carry: Carry, update: Array) -> Carry:
        key = jax.random.fold_in(key_for(carry.seed, UPDATES), update)
        progress = jnp.minimum(update / planned, 1)
        state, env_state, totals = _update(
            env, mesh, env_params, agent, carry.agent, carry.env, key, progress
        )
        return Carry(carry.seed, state, env_state, jax.tree.map(jnp.add, carry.totals, totals))

    def body(loop: tuple[Carry, Array, Array]) -> tuple[Carry, Array, Array]:
        carry = over_seeds(partial(one_seed, update=loop[1]), loop[0])
        watched = jax.tree.leaves((carry.totals, carry.agent.params))
        return carry, loop[1] + 1, jnp.isfinite(jnp.concatenate([x.ravel() for x in watched])).all()

    loop = carry, jnp.int32(first), jnp.bool_(True)
    return jax.lax.while_loop(lambda loop: (loop[1] < stop) & loop[2], body, loop)


def _update(
    env: Environment,
    mesh: Mesh | None,
    env_params: Any,
    agent: Agent,
    state: AgentState,
    env_state: Any,
    key: Array,
    progress: Array,
) -> tuple[AgentState, Any, Totals]:
    """One rollout of every environment, and what the agent learns from it."""

    def step(env_state: Any, key: Array) -> tuple[Any, Any]:
        if mesh is not None and mesh.size > 1:
            by_env = NamedSharding(mesh, PartitionSpec("envs"))
            env_state = jax.lax.with_sharding_constraint(env_state, by_env)
        observation, action_mask = jax.vmap(env.observe, (0, None))(env_state, env_params)
        action, notes = agent.act(state.params, observation, action_mask, key, progress)
        env_state, timestep = jax.vmap(env.step, (0, 0, None))(env_state, action, env_params)
        transition = Transition(
            observation,
            action_mask,
            action,
            timestep.reward,
            timestep.discount,
            timestep.last(),
            timestep.extras["next_obs"],
            timestep.extras["next_action_mask"],
            notes,
        )
        return env_state, (transition, timestep.extras["episode_metrics"])

    rollout_key, learn_key = jax.random.split(key)
    keys = jax.random.split(rollout_key, agent.rollout_steps)
    env_state, (rollout, episodes) = jax.lax.scan(step, env_state, keys)
    state, diagnostics = agent.learn(state, rollout, learn_key, progress)
    totals = Totals(
        num_updates=jnp.float32(1),
        diagnostics=diagnostics | agent.spec.action_space.usage(rollout.action),
        num_episodes=rollout.last.sum(),
        episodes=jax.tree.map(lambda x: jnp.where(rollout.last, x, 0).sum(), episodes),
    )
    return state, env_state, jax.tree.map(jnp.float32, totals)
