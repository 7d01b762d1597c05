"""What every environment offers: pure functions for one episode, to `jit`, `vmap` and `scan`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array
from jax.typing import ArrayLike
from pydantic import Field

from arcbase.envs.spaces import ActionSpace, ObservationSpace

# Any pytree of arrays. The names say which is meant.
type Obs = Any  # an observation: an array, or a dict of them
type Action = Any  # likewise; the action space says which
type EnvState = Any
type EnvParams = Any  # an environment's data, such as its tasks

type StepLimit = Annotated[int, Field(ge=1, le=10_000)]


class Feature(NamedTuple):
    """A number of the dynamics, which a context may set between its bounds."""

    default: float
    low: float
    high: float
    whole: bool = False


class TimeStep(struct.PyTreeNode):
    """What the agent gets back from `reset` or `step`."""

    observation: Obs
    reward: Array  # f32
    discount: Array  # f32, 0 on termination only
    truncated: Array  # bool, the step limit ended the episode
    action_mask: Array  # bool, laid out as the action space says
    extras: dict[str, Any]

    def last(self) -> Array:
        """Whether the episode has ended, by termination or by truncation."""
        return self.truncated | (self.discount == 0)


class EnvModel(NamedTuple):
    """The environment for an agent that plans. Its functions take one episode's state."""

    state: EnvState  # [B]
    step: Callable[[EnvState, Action], tuple[EnvState, TimeStep]]  # with no auto-reset
    observe: Callable[[EnvState], tuple[Obs, Array]]


class Environment(ABC):
    """Holds only what shapes the compiled program, and is hashable. Data goes in `params`."""

    max_episode_steps: int  # No episode is longer.
    costly_reset = False  # If so, `AutoReset` resets only where an episode has ended.
    costly_step = False  # If so, an evaluation plays few episodes at a time.
    replayable = False  # If so, a recording holds only the actions, which give all the rest again.

    @abstractmethod
    def reset(
        self, key: Array, params: EnvParams, episode_index: Array | None = None
    ) -> tuple[EnvState, TimeStep]:
        """Start a random episode, or that one of the evaluation's `episode_names()`."""

    @abstractmethod
    def step(self, state: EnvState, action: Action, params: EnvParams) -> tuple[EnvState, TimeStep]:
        """Take one action."""

    @abstractmethod
    def observation_space(self, params: EnvParams) -> ObservationSpace: ...

    @abstractmethod
    def action_space(self, params: EnvParams) -> ActionSpace: ...

    @abstractmethod
    def observe(self, state: EnvState, params: EnvParams) -> tuple[Obs, Array]:
        """The observation and the action mask in `state`."""

    @abstractmethod
    def episode_names(self) -> tuple[str, ...]:
        """The task of each episode that an evaluation plays."""

    @property
    def unwrapped(self) -> "Environment":
        return self

    def next_episode(
        self, state: EnvState, key: Array, params: EnvParams
    ) -> tuple[EnvState, TimeStep]:
        """Start the episode that follows the one in `state`."""
        return self.reset(key, params)

    def features(self) -> dict[str, Feature]:
        """What a context may vary. `params` is then a dict with these keys."""
        return {}

    def default_params(self) -> dict[str, Array]:
        """The `params` of an environment that `env._target_` names."""
        return {name: jnp.float32(feature.default) for name, feature in self.features().items()}

    def model(self, state: EnvState, params: EnvParams) -> EnvModel:
        """For planning from `state`."""
        return EnvModel(
            state, lambda s, a: self.step(s, a, params), lambda s: self.observe(s, params)
        )

    def unwrapped_state(self, state: EnvState) -> EnvState:
        return state

    def unwrapped_action(self, action: Action, params: EnvParams) -> Action:
        """As the bare environment gets it. A wrapper that changes actions says so here."""
        return action

    def position(self, state: EnvState) -> Any:
        """What alone decides the next steps' results in an episode; None if that is unknown."""
        return None

    def outcome_of(self, state: EnvState, timestep: TimeStep) -> Any:
        """What an evaluation keeps of where an episode stands, such as its grid."""
        return timestep.extras.get("outcome")

    def step_counts(self, action: Action, before: Any, after: Any) -> dict[str, Array]:
        """What an evaluation adds up over an episode, from the outcomes before and after a step."""
        return {}

    def trained_on(self, params: EnvParams) -> Sequence[Any]:
        """The ARC tasks whose demonstrations its episodes can draw."""
        return ()

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        """Metrics over episodes, from the means of `extras["episode_metrics"]`."""
        return {"success_rate" if name == "solved" else name: x for name, x in means.items()}

    def describe(self) -> dict[str, Any]:
        """Facts about the data for a run's summary. A run resumes only if they are unchanged."""
        return {}

    def export_state(self, state: EnvState) -> Any:
        """`state` in the form that checkpoints hold, free of any packing."""
        return state

    def import_state(self, exported: Any) -> EnvState:
        """The inverse of `export_state`."""
        return exported


def make_timestep(
    env: Environment,
    state: EnvState,
    params: EnvParams,
    reward: ArrayLike = 0.0,
    terminated: ArrayLike = False,
    **metrics: ArrayLike,
) -> TimeStep:
    """For a state that counts its `steps`. `metrics` describe the episode so far."""
    observation, action_mask = env.observe(state, params)
    reward, discount = jnp.asarray(reward, jnp.float32), 1 - jnp.asarray(terminated, jnp.float32)
    truncated = (discount > 0) & (state.steps >= env.max_episode_steps)
    extras = {"episode_metrics": jax.tree.map(jnp.asarray, metrics)}
    return TimeStep(observation, reward, discount, truncated, action_mask, extras)
