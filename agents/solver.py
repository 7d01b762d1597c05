"""What the loop over tasks asks of a solver: ranked attempts at one task's test inputs."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn

from arcbase.envs.cores import on_own_core
from arcbase.envs.errors import InputError
from arcbase.envs.families import EnvSettings
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task


@dataclass(frozen=True, kw_only=True)
class Solver:
    """A subclass's own fields are its config keys, under `agent`.

    Its attempts depend on the task and the seed alone. Several threads use it at a time.
    """

    env: EnvSettings
    network: nn.Module
    num_updates: int  # `arch.total_timesteps`, for a solver that works in rounds

    @property
    def uses_network(self) -> bool:
        return False

    def check(self) -> None:
        """Raises an InputError if the settings cannot work."""

    def check_task(self, task: Task) -> None:
        """Raises an InputError if the task is past a limit. It is called before any work."""

    def describe(self) -> dict[str, Any]:
        """Facts for the run's summary, such as `hand_made_features`."""
        return {}

    def trained_on(self) -> Sequence[Task] | None:
        """The tasks that it learned from beforehand. None if that is unknown."""
        return ()

    def identity(self) -> str:
        """What, beside the run's config, its saved answers rest on."""
        return f"{self.num_updates} updates"

    def replay(self, task: Task, attempt: Attempt) -> Any:
        """A `ProgramReplay` of the attempt's program on the task, if it can be run again."""
        return None

    def stop(self) -> None:
        """The loop needs no more answers, and waits for those under way."""

    def __call__(self, task: Task, seed: int) -> Any:
        """Attempts, the best first. The task has no test outputs, and the seed is its own."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Function(Solver):
    """A user's `function(task, seed, **settings)`, which `agent._target_` names."""

    function: Callable[..., Any]
    settings: Mapping[str, Any]  # the other keys of `agent`

    def check(self) -> None:
        call = f"agent._target_ must be a plain {self.function.__name__}(task, seed, ...)"
        try:
            inspect.signature(self.function).bind("task", "seed", **self.settings)
        except TypeError as error:
            raise InputError(f"{call} that takes the other keys of agent: {error}.") from None
        if inspect.iscoroutinefunction(self.function):
            raise InputError(f"{call}, and this one is async.")

    def trained_on(self) -> None:
        return None

    def __call__(self, task: Task, seed: int) -> Any:
        own = copy.deepcopy(task)  # It may write in the grids, which are scored afterwards.
        return on_own_core(partial(self.function, **self.settings), own, seed)
