"""The compiled part of training: rollouts and updates, for any agent and environment.

Arrays in a `Carry` have a leading axis of seeds; with a policy per task, those of the agent and the
environments have an axis of tasks after it. Random keys depend on the seed, the task and the
update's number alone, so it makes no difference to the result where Python wakes up.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax import Array
from jax.random import fold_in
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec

from arcbase.agents.interface import Agent, AgentState, Metrics, Spec, Transition, spread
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
    return fold_in(jax.random.key(seed), use)


def make_mesh(num_devices: int | None, num_envs: int) -> Mesh:
    visible = jax.device_count()
    count = num_devices or visible
    if count > visible:
        raise InputError(f"arch.num_devices={count}, but JAX sees only {visible}.")
    if count < visible and jax.process_count() > 1:
        raise InputError(
            "A run on several processes uses all their devices. It cannot have arch.num_devices "
            "or arch.policy_per_task."
        )
    if num_envs % count:
        raise InputError(
            f"arch.total_num_envs={num_envs} does not divide among {count} devices. "
            f"Try arch.total_num_envs={-(-num_envs // count) * count}, or set arch.num_devices."
        )
    return Mesh(jax.devices()[:count], ("envs",), axis_types=(AxisType.Auto,))


def placed[T](mesh: Mesh, arrays: T) -> T:
    """Whole on every device, as the carry is between chunks, so that `train` is compiled once."""
    whole = NamedSharding(mesh, PartitionSpec())

    def place(x: Any) -> Array:
        if whole.is_fully_addressable or (isinstance(x, Array) and not x.is_fully_addressable):
            return jax.device_put(x, whole)
        # Here `device_put` would wait for the other processes, to compare their values with ours.
        return jax.make_array_from_process_local_data(whole, np.asarray(x))

    return jax.tree.map(place, arrays)


def over_seeds[T](spec: Spec, function: Callable[..., T], *args: Any) -> T:
    """`vmap`, unless there is one seed or the tasks fill the device: unbatched code is faster."""
    if len(jax.tree.leaves(args)[0]) == 1:
        return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], args)))
    if spec.num_policies:
        return jax.lax.map(lambda one: function(*one), args)
    return jax.vmap(function)(*args)


def over_tasks(
    spec: Spec, env: Environment, env_params: Any, key: Array, function: Any, *args: Any
) -> tuple[AgentState, Any, Totals]:
    """`function(env_params, key, *args)` for the one policy, or for each task's own."""
    if spec.num_policies is None:
        return function(env_params, key, *args)

    def one_task(given: tuple) -> Any:
        task, own = given
        return function(env.unwrapped.only_task(env_params, task), fold_in(key, task), *own)

    # On a CPU one task at a time stays in the cache, and is several times faster than a batch.
    at_once = spec.policies_at_once or (1 if jax.default_backend() == "cpu" else spec.num_policies)
    tasks = jnp.arange(spec.num_policies), args
    state, env_state, totals = jax.lax.map(
        one_task, tasks, batch_size=at_once if at_once > 1 else None
    )
    return state, env_state, jax.tree.map(lambda x: x.sum(0), totals)


@jit(static_argnames="env")
def start(env: Environment, env_params: Any, agent: Agent, seeds: Any, params: Any) -> Carry:
    """The carry before the first update; `params` may be None, for fresh ones."""

    def one_policy(env_params: Any, key: Array, params: Any) -> tuple[AgentState, Any, Totals]:
        params = agent.init_params(fold_in(key, PARAMS)) if params is None else params
        keys = jax.random.split(fold_in(key, RESETS), agent.spec.num_envs)
        env_state, _ = jax.vmap(env.reset, (0, None))(keys, env_params)
        state = agent.init(params)
        one_update = partial(_update, env, agent, jnp.float32(0))
        shapes = jax.eval_shape(one_update, env_params, key, state, env_state)[2]
        return state, env_state, jax.tree.map(jnp.zeros_like, shapes)

    def one_seed(seed: Array, params: Any) -> Carry:
        key = jax.random.key(seed)
        return Carry(seed, *over_tasks(agent.spec, env, env_params, key, one_policy, params))

    carry = over_seeds(agent.spec, one_seed, seeds, params)
    # A weak type, as of `jnp.full(n, 1.0)`, would change in training and compile it a second time.
    return jax.tree.map(lambda x: x.astype(x.dtype), carry)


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
        key = fold_in(key_for(carry.seed, UPDATES), update)
        one_update = partial(_update, env, agent, jnp.minimum(update / planned, 1))
        state, env_state, totals = over_tasks(
            agent.spec, env, env_params, key, one_update, carry.agent, carry.env
        )
        return Carry(carry.seed, state, env_state, jax.tree.map(jnp.add, carry.totals, totals))

    def body(loop: tuple[Carry, Array, Array]) -> tuple[Carry, Array, Array]:
        carry = over_seeds(agent.spec, partial(one_seed, update=loop[1]), loop[0])
        watched = jax.tree.leaves((carry.totals, carry.agent.params))
        return carry, loop[1] + 1, jnp.isfinite(jnp.concatenate([x.ravel() for x in watched])).all()

    loop = carry, jnp.int32(first), jnp.bool_(True)
    with jax.sharding.use_abstract_mesh(mesh.abstract_mesh):
        return jax.lax.while_loop(lambda loop: (loop[1] < stop) & loop[2], body, loop)


def _update(
    env: Environment,
    agent: Agent,
    progress: Array,
    env_params: Any,
    key: Array,
    state: AgentState,
    env_state: Any,
) -> tuple[AgentState, Any, Totals]:
    """One rollout of every environment, and what the agent learns from it."""
    rollout_key, learn_key = jax.random.split(key)
    if (lessons := agent.lessons(env.unwrapped, env_params, rollout_key)) is not None:
        state, diagnostics = agent.learn(state, lessons, learn_key, progress)
        return state, env_state, Totals(jnp.float32(1), diagnostics, jnp.float32(0), {})

    given = progress, env_params, rollout_key, state.params, env_state
    env_state, rollout, episodes = roll_out(env, agent, *given)
    state, diagnostics = agent.learn(state, rollout, learn_key, progress)
    totals = Totals(
        num_updates=jnp.float32(1),
        diagnostics=diagnostics | agent.spec.action_space.usage(rollout.action),
        num_episodes=rollout.last.sum(),
        episodes=jax.tree.map(lambda x: jnp.where(rollout.last, x, 0).sum(), episodes),
    )
    return state, env_state, jax.tree.map(jnp.float32, totals)


def roll_out(
    env: Environment,
    agent: Agent,
    progress: Array,
    env_params: Any,
    key: Array,
    params: Any,
    env_state: Any,
) -> tuple[Any, Transition, Metrics]:
    """The environments after the agent's steps, the transitions, and the episodes' metrics."""

    def step(env_state: Any, key: Array) -> tuple[Any, Any]:
        env_state = spread(env_state)
        observation, action_mask = jax.vmap(env.observe, (0, None))(env_state, env_params)
        action, notes = agent.act(params, observation, action_mask, key, progress)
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

    keys = jax.random.split(key, agent.rollout_steps)
    env_state, (rollout, episodes) = jax.lax.scan(step, env_state, keys)
    return env_state, rollout, episodes
