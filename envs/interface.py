"""What every environment offers: pure functions for one episode, to `jit`, `vmap` and `scan`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from flax import struct
from jax import Array

from arcbase.envs.spaces import ActionSpace, ArraySpace


class TimeStep(struct.PyTreeNode):
    """What the agent gets back from `reset` or `step`."""

    observation: Array
    reward: Array  # f32
    discount: Array  # f32, 0 on termination only
    truncated: Array  # bool, the step limit ended the episode
    action_mask: Array  # bool, laid out as the action space says
    extras: dict[str, Any]

    def last(self) -> Array:
        """Whether the episode has ended, by termination or by truncation."""
        return self.truncated | (self.discount == 0)


class Environment(ABC):
    """Holds only what shapes the compiled program, and is hashable. Data goes in `params`."""

    # Truncation happens at this many steps, and at no other time.
    max_episode_steps: int

    @abstractmethod
    def reset(self, key: Array, params: Any, case: Array | None = None) -> tuple[Any, TimeStep]:
        """Start a random episode, or the one that `case` indexes in `case_names()`."""

    @abstractmethod
    def step(self, state: Any, action: Any, params: Any) -> tuple[Any, TimeStep]:
        """Take one action."""

    @abstractmethod
    def observation_space(self, params: Any) -> ArraySpace: ...

    @abstractmethod
    def action_space(self, params: Any) -> ActionSpace: ...

    @abstractmethod
    def observe(self, state: Any, params: Any) -> tuple[Array, Array]:
        """The observation and the action mask in `state`."""

    @abstractmethod
    def case_names(self) -> tuple[str, ...]:
        """The task of each episode that an evaluation plays."""

    @property
    def unwrapped(self) -> "Environment":
        return self

    def only_task(self, params: Any, task: Array) -> Any:
        """Parameters with which `reset` draws from that task alone, for a policy per task."""
        raise NotImplementedError

    def summarise(self, means: Mapping[str, float]) -> dict[str, float | None]:
        """Metrics over episodes, from the means of `extras["episode_metrics"]`."""
        return dict(means)

    def describe(self) -> dict[str, Any]:
        """Facts about the data for a run's summary. A run resumes only if they are unchanged."""
        return {}

    def export_state(self, state: Any) -> Any:
        """`state` in the form that checkpoints hold, free of any packing."""
        return state

    def import_state(self, exported: Any) -> Any:
        """The inverse of `export_state`."""
        return exported
