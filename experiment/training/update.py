"""One update of one policy: a rollout, a batch from the agent's source, and `learn`."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.agents.interface import Agent, AgentState, Metrics, Params, PolicyState, shard
from arcbase.agents.sources import Transition
from arcbase.envs.interface import EnvParams, EnvState, Obs
from arcbase.envs.rows import update_rows
from arcbase.envs.samplers import TaskSampler


class Parts(struct.PyTreeNode):
    """What training puts together. Tasks and rates are leaves, so others need no new program."""

    env: Any = struct.field(pytree_node=False)
    env_params: EnvParams
    agent: Agent
    sampler: TaskSampler
    task_seeds: Any = None  # u32[tasks], from their content, if each has a policy of its own

    @property
    def num_policies(self) -> int | None:
        return None if self.task_seeds is None else len(self.task_seeds)


class Carry(struct.PyTreeNode):
    """All that one policy's training needs in order to go on."""

    agent: AgentState
    env: EnvState  # [B]
    policy_state: PolicyState  # [B]
    source: Any  # such as a replay buffer
    sampler: Any


class Totals(struct.PyTreeNode):
    """Sums over updates."""

    num_updates: Array
    diagnostics: Metrics
    num_episodes: Array
    episodes: Metrics


def first_carry(parts: Parts, key: Array, params: Params) -> Carry:
    env, agent = parts.env, parts.agent
    keys = jax.random.split(key, agent.spec.num_envs)
    env_state, timestep = jax.vmap(env.reset, (0, None))(keys, parts.env_params)
    policy_state = None
    if agent.source.needs_rollouts:
        policy_state = agent.initial_state(params, timestep.observation, True)
    source = agent.source.init(env, parts.env_params)
    return Carry(agent.init(params), env_state, policy_state, source, parts.sampler.init())


@jax.jit(inline=True)  # `start` needs its shapes, and `train` then finds it traced.
def update(parts: Parts, key: Array, carry: Carry, progress: Array) -> tuple[Carry, Totals]:
    agent, (source_key, learn_key) = parts.agent, jax.random.split(key)
    rollout, totals = None, Totals(jnp.float32(1), {}, jnp.float32(0), {})
    if agent.source.needs_rollouts:
        carry, rollout, episodes = roll_out(parts, source_key, carry, progress)
        source_key = jax.random.fold_in(source_key, agent.rollout_steps)  # after those of the steps
        totals = totals.replace(
            diagnostics=agent.spec.action_space.usage(rollout.action),
            num_episodes=rollout.last.sum(),
            episodes=jax.tree.map(lambda x: jnp.where(rollout.last, x, 0).sum(), episodes),
        )
    source, batch = agent.source.next_batch(
        carry.source, rollout, parts.env.unwrapped, parts.env_params, source_key
    )
    state, metrics = agent.learn(carry.agent, batch, learn_key, progress)
    totals = totals.replace(diagnostics=metrics | totals.diagnostics)
    return carry.replace(agent=state, source=source), jax.tree.map(jnp.float32, totals)


def roll_out(
    parts: Parts, key: Array, carry: Carry, progress: Array
) -> tuple[Carry, Transition, Metrics]:
    """The carry after the agent's steps, the transitions, and the episodes' metrics so far."""
    env, env_params, agent, params = parts.env, parts.env_params, parts.agent, carry.agent.params
    env_params = parts.sampler.steer(carry.sampler, env.unwrapped, env_params)
    chunk_size = max(4, agent.spec.num_envs // 16)

    def initial_state(observation: Obs) -> PolicyState:
        return agent.initial_state(params, observation, True)

    def step(states: tuple[Any, Any], key: Array) -> tuple[Any, Any]:
        env_state, before = shard(states)
        observation, mask = jax.vmap(env.observe, (0, None))(env_state, env_params)
        acting = agent.at(env, env_state, env_params)
        after, action, aux = acting.act_with_state(params, before, observation, mask, key, progress)
        env_state, timestep = jax.vmap(env.step, (0, 0, None))(env_state, action, env_params)
        last, extras = timestep.last(), timestep.extras
        after = update_rows(last, initial_state, timestep.observation, after, chunk_size)
        outcome = (
            timestep.reward,
            timestep.discount,
            last,
            extras["next_obs"],
            extras["next_action_mask"],
        )
        cell_reward = extras.get("cell_reward", timestep.reward)
        transition = Transition(observation, mask, action, *outcome, aux, before, cell_reward)
        return (env_state, after), (transition, extras["episode_metrics"], extras.get("task"))

    first_key = jax.random.fold_in(key, agent.rollout_steps + 1)
    first = agent.source.before_rollout(carry.source, env, env_params, carry.env, first_key)
    keys, states = jax.random.split(key, agent.rollout_steps), (first, carry.policy_state)
    (env_state, policy_state), (rollout, episodes, tasks) = jax.lax.scan(step, states, keys)
    heard = episodes
    if parts.sampler.uses_advantages and hasattr(agent, "advantages"):
        heard = episodes | {"advantage": agent.advantages(params, rollout)}
    sampler = parts.sampler.update(carry.sampler, tasks, rollout.last, heard)
    return (
        carry.replace(env=env_state, policy_state=policy_state, sampler=sampler),
        rollout,
        episodes,
    )
