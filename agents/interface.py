"""What the trainer asks of an agent: a few pure functions over a pytree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax import struct
from jax import Array
from pydantic import Field, PositiveInt

from arcbase.agents.sources import BatchSource, Nothing, Rollouts
from arcbase.envs.interface import Action, Environment, EnvParams, EnvState, Obs
from arcbase.envs.luck import reseeded
from arcbase.envs.spaces import ActionSpace, ObservationSpace
from arcbase.envs.tasks.files import Task

type Params = Any  # a pytree of arrays: all that `play` needs
type PolicyState = Any  # a pytree of [B, ...], carried from step to step
type Metrics = dict[str, Array]
type Fraction = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Spec:
    """What an agent knows of its environment."""

    observation_space: ObservationSpace
    action_space: ActionSpace
    max_episode_steps: int
    num_envs: int
    num_task_vectors: int | None = None  # if the last two channels are a task's index
    max_inputs: int | None = None  # different input grids in one batch, if they are few
    test_canvas: int | None = None  # on which it answers, if it may learn on a smaller canvas


class AgentState(struct.PyTreeNode):
    params: Params
    optimiser: optax.OptState = None
    extra: Any = None  # anything else, such as a target network


class Agent(struct.PyTreeNode):
    """A subclass's fields are its config keys, checked against their annotations.

    Those with `pytree_node=False` shape the compiled program; the others change without
    recompiling. Observations and masks have a leading axis B. `progress` runs from 0 to 1.
    """

    spec: Spec = struct.field(pytree_node=False)
    network: nn.Module = struct.field(pytree_node=False)
    rollout_steps: PositiveInt = struct.field(pytree_node=False)
    # With `uses_env_model`, it is an `EnvModel` at the present states whenever the agent acts.
    env_model: Any = struct.field(default=None, kw_only=True, pytree_node=False)
    uses_env_model: ClassVar[bool] = False
    uses_network: ClassVar[bool] = True
    path_keys: ClassVar[tuple[str, ...]] = ()  # the fields that name a file

    @property
    def source(self) -> BatchSource:
        return Rollouts()

    @property
    def ignores_canvas(self) -> bool:
        """Whether what it learns on one canvas holds on any other, with the same parameters."""
        return False

    def check(self, env: Environment) -> None:
        """Raises an InputError if the settings cannot work in this bare environment."""

    def check_untrained(self) -> None:
        """Raises an InputError if it must not start from `init_params`, without `init_from`."""
        if hasattr(self.network, "check_untrained"):
            self.network.check_untrained(self)

    def loaded(self, env: Environment, env_params: EnvParams, tasks: Sequence[Task]) -> Self:
        """With any data of its own, for training in this bare environment, of these tasks."""
        return self

    def describe(self) -> dict[str, Any]:
        """Facts about that data. A run resumes only if they are unchanged."""
        return {}

    def trained_on(self, env: Environment, env_params: EnvParams) -> Sequence[Task] | None:
        """The tasks that it learns from, and those behind any shipped weights; None if unknown."""
        before = self.network.trained_on() if hasattr(self.network, "trained_on") else ()
        return [*before, *(() if isinstance(self.source, Nothing) else env.trained_on(env_params))]

    def init_params(self, key: Array) -> Params:
        return {}

    def init(self, params: Params) -> AgentState:
        """The state at the start of training, from fresh parameters or from another run's."""
        return AgentState(params)

    def act(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, progress: Array
    ) -> tuple[Action, Any]:
        """The actions to train with, and anything to find again in `rollout.aux`."""
        return self.play(params, observation, action_mask, key, greedy=False), None

    def play(
        self, params: Params, observation: Obs, action_mask: Array, key: Array, greedy: bool
    ) -> Action:
        """The actions to be evaluated on."""
        raise NotImplementedError

    def learn(
        self, state: AgentState, batch: Any, key: Array, progress: Array
    ) -> tuple[AgentState, Metrics]:
        """One update from `source`, and scalar metrics. The run stops if one is not finite."""
        return state, {}

    # An agent with a memory overrides these three, in place of `act` and `play`.

    def initial_state(self, params: Params, observation: Obs, training: bool) -> PolicyState:
        """The policy state at the start of an episode: a pytree of [B, ...]."""
        return None

    def act_with_state(
        self, params: Params, state: PolicyState, obs: Obs, mask: Array, key: Array, progress: Array
    ) -> tuple[PolicyState, Action, Any]:
        return state, *self.act(params, obs, mask, key, progress)

    def play_with_state(
        self, params: Params, state: PolicyState, obs: Obs, mask: Array, key: Array, greedy: bool
    ) -> tuple[PolicyState, Action]:
        return state, self.play(params, obs, mask, key, greedy)

    # For test inputs.

    reads_every_demonstration: ClassVar[bool] = False  # and not only `env.context_pairs` of them

    def confidence(self, params: Params, observation: Obs, action_mask: Array) -> Array | None:
        """The chance that each episode ended right, f32[B], from its last observation; or NaN."""
        return None

    def answer_side(self, task: Task, bound: int) -> int:
        """The canvas that its answers to the task can need, if it `ignores_canvas`."""
        return max(bound, self.spec.test_canvas or 1)

    @property
    def ranks_outcomes(self) -> bool:
        """If so, `best_outcomes` gives its attempts, and no episode is played for them."""
        return False

    def best_outcomes(self, params: Params, observation: Obs, key: Array) -> Any:
        """Where its K best episodes from these first observations would end, the best first.

        It is a pytree of [B, K, ...], in the form of the environment's `outcome_of`.
        """
        raise NotImplementedError

    def at(self, env: Environment, env_state: EnvState, env_params: EnvParams) -> Self:
        """The agent as it acts in these states."""
        if not self.uses_env_model:
            return self
        # With the real keys, a plan would know how every coin is going to fall.
        start = jax.vmap(lambda state: reseeded(env, state, env_params, jnp.int32(0)))(env_state)
        return self.replace(env_model=env.model(start, env_params))


def shard[T](batch: T) -> T:
    """Splits the first axis among the trainer's devices, if it has several."""
    mesh = jax.sharding.get_abstract_mesh()
    if mesh.size <= 1:
        return batch
    by_row = jax.sharding.PartitionSpec(mesh.axis_names)
    return jax.tree.map(
        lambda x: jax.lax.with_sharding_constraint(x, by_row) if x.ndim else x, batch
    )
