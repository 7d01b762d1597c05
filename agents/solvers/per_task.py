"""The base of agents that are handed all of one task's demonstrations. They are not RL."""

from typing import Any

from arcbase.agents.interface import Agent
from arcbase.agents.sources import WholeTask
from arcbase.envs.errors import InputError

MAX_PAIRS = 32  # The public sets have at most 10.


class TaskSolver(Agent):
    @property
    def source(self) -> WholeTask:
        return WholeTask(self.spec.max_inputs or 0)

    def check(self, env: Any) -> None:
        if self.spec.max_inputs is None or env.start_grid != "input":
            raise InputError(
                "This agent solves each task as it is given: it needs arch.policy_per_task=true, "
                "env.start_grid=input and no env.augmentation."
            )
        if self.spec.max_inputs > MAX_PAIRS:
            raise InputError(
                f"A task has {self.spec.max_inputs} demonstrations or test pairs; "
                f"this agent's limit is {MAX_PAIRS}."
            )
