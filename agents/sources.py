"""Batch sources: where `Agent.learn` gets its data, and what a step of the budget counts."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import flashbax
import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from arcbase.envs.interface import Action, Environment, EnvParams, EnvState, Obs
from arcbase.envs.luck import reseeded
from arcbase.envs.rows import update_if


class Transition(struct.PyTreeNode):
    """One step of every environment; a rollout stacks T of them."""

    observation: Obs  # [T, B, ...]
    action_mask: Array  # bool[T, B, ...]
    action: Action
    reward: Array  # f32[T, B]
    discount: Array  # f32[T, B], 0 on termination only
    last: Array  # bool[T, B], terminated or truncated
    next_obs: Obs  # what the action led to, before any auto-reset
    next_action_mask: Array
    aux: Any = None  # whatever `act` returned beside the action
    policy_state: Any = None  # before the step
    cell_reward: Any = None  # f32[T, B]: the reward, but on ARC with every cell worth the same


class BatchSource:
    """An update counts `rollout_steps` × `num_envs` steps of `unit`."""

    unit: ClassVar[str] = "environment steps"
    needs_rollouts: ClassVar[bool] = True  # If not, the agent takes no action in training.

    def init(self, env: Environment, env_params: EnvParams) -> Any:
        """The source's own state, which checkpoints hold."""
        return None

    def before_rollout(
        self, state: Any, env: Environment, env_params: EnvParams, env_state: EnvState, key: Array
    ) -> EnvState:
        """The states that the rollout starts from."""
        return env_state

    def next_batch(
        self, state: Any, rollout: Any, env: Any, env_params: EnvParams, key: Array
    ) -> tuple[Any, Any]:
        """The new state, and what `learn` gets. Here `env` is the bare environment."""
        raise NotImplementedError


class Nothing(BatchSource):
    """For a policy that does not learn, so that no task counts as trained on."""

    unit = "updates"
    needs_rollouts = False

    def next_batch(self, state: Any, *_: Any) -> tuple[Any, None]:
        return state, None


class Rollouts(BatchSource):
    """The latest rollout, a `Transition` of [T, B]."""

    def next_batch(self, state: Any, rollout: Transition, *_: Any) -> tuple[Any, Transition]:
        return state, rollout


@dataclass(frozen=True)
class Groups(BatchSource):
    """A rollout in which each `size` neighbours start from one state, that of the first of them.

    It starts an episode, unless the first had not finished its own. The source's state says which.
    Each has luck of its own.
    """

    num_envs: int
    size: int

    def init(self, env: Environment, env_params: EnvParams) -> Array:
        return jnp.zeros(self.num_envs // self.size, bool)

    def before_rollout(
        self, state: Array, env: Environment, env_params: EnvParams, env_state: EnvState, key: Array
    ) -> EnvState:
        def first(own: EnvState, finished: Array, key: Array) -> EnvState:
            return update_if(finished, lambda *x: env.next_episode(*x)[0], own, key, env_params)

        firsts = jax.tree.map(lambda x: x[:: self.size], env_state)
        firsts = jax.vmap(first)(firsts, state, jax.random.split(key, len(state)))
        copies = jax.tree.map(lambda x: x.repeat(self.size, 0), firsts)
        places = jnp.arange(self.num_envs)
        return jax.vmap(lambda own, place: reseeded(env, own, env_params, place))(copies, places)

    def next_batch(self, state: Array, rollout: Transition, *_: Any) -> tuple[Array, Transition]:
        return rollout.last.any(0)[:: self.size], rollout


@dataclass(frozen=True)
class ReplayBuffer(BatchSource):
    """A function `sample(key)`, which gives a `Transition` of [sequence_length, batch_size]."""

    num_envs: int
    capacity: int  # in steps, over all environments
    batch_size: int
    sequence_length: int
    with_cell_reward: bool = False

    @property
    def _buffer(self) -> Any:
        return flashbax.make_trajectory_buffer(
            add_batch_size=self.num_envs,
            max_length_time_axis=self.capacity // self.num_envs,
            min_length_time_axis=self.sequence_length,
            sample_batch_size=self.batch_size,
            sample_sequence_length=self.sequence_length,
            period=1,
        )

    def init(self, env: Environment, env_params: EnvParams) -> Any:
        space, observation = env.action_space(env_params), env.observation_space(env_params).zeros()
        mask, action = jnp.packbits(space.open_mask()), space.sample(jax.random.key(0))
        zero, false = jnp.float32(0), jnp.bool_(False)
        step = Transition(observation, mask, action, zero, zero, false, observation, mask)
        step = step.replace(cell_reward=zero if self.with_cell_reward else None)
        return jax.tree.map(jnp.zeros_like, self._buffer.init(step))  # It starts uninitialised.

    def next_batch(self, state: Any, rollout: Transition, *_: Any) -> tuple[Any, Any]:
        shape, size = rollout.action_mask.shape[2:], rollout.action_mask[0, 0].size

        def pack(mask: Array) -> Array:  # Masks would otherwise be most of the buffer.
            return jnp.packbits(mask.reshape(*mask.shape[:2], -1), axis=-1)

        def unpack(bits: Array) -> Array:
            return jnp.unpackbits(bits, axis=-1, count=size).reshape(*bits.shape[:2], *shape) == 1

        def convert(steps: Transition, masks: Any) -> Transition:  # Flashbax puts time second.
            steps = steps.replace(
                action_mask=masks(steps.action_mask), next_action_mask=masks(steps.next_action_mask)
            )
            return jax.tree.map(lambda x: x.swapaxes(0, 1), steps)

        def sample(state: Any, key: Array) -> Transition:
            return convert(self._buffer.sample(state, key).experience, unpack)

        kept = rollout.cell_reward if self.with_cell_reward else None
        steps = rollout.replace(aux=None, policy_state=None, cell_reward=kept)
        state = self._buffer.add(state, convert(steps, pack))
        return state, jax.tree_util.Partial(sample, state)


@dataclass(frozen=True)
class Examples(BatchSource):
    """Demonstrations with their outputs, drawn as episodes would be: an `Example` of `shape`."""

    unit = "demonstrations"
    needs_rollouts = False
    shape: tuple[int, int]

    def next_batch(self, state: Any, _: Any, env: Any, env_params: EnvParams, key: Array) -> Any:
        draw = jax.vmap(jax.vmap(partial(env.example, params=env_params)))
        return state, draw(jax.random.split(key, self.shape))
