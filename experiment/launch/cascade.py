"""Frozen policies in turn: the next one answers only where those before it are unsure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from arcbase.agents.interface import Fraction
from arcbase.agents.solver import Solver
from arcbase.envs import InputError
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Pair, Task, grid_key
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import Saved, prepare_scoring
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.launch.weights import fresh_params


@dataclass(frozen=True, kw_only=True)
class Cascade(Solver):
    """configs/experiment/solve.yaml explains each key."""

    stages: Annotated[tuple[tuple[str, ...], ...], Field(min_length=1)]
    enough_confidence: Fraction
    step_factor: Fraction

    @cached_property
    def _setups(self) -> list[Setup]:
        cell = np.zeros((1, 1), np.int8)
        tasks = [Task("", (Pair(cell, cell),), (Pair(cell, None),))]  # Any will do to build them.
        return [prepare_scoring(load_config(x), Saved(), False, tasks) for x in self.stages]

    @cached_property
    def _solvers(self) -> list[Solver]:
        return [x.solver.with_params(fresh_params(x.agent, np.uint32(0))) for x in self._setups]

    def check(self) -> None:
        for stage, setup in zip(self.stages, self._setups, strict=True):
            if not (setup.agent and setup.solver) or setup.learns or setup.config.init_from:
                raise InputError(f"agent.stages: {' '.join(stage)} plays no shipped policy.")
            setup.agent.check_untrained()

    def check_task(self, task: Task) -> None:
        for setup in self._setups:
            setup.solver.check_task(task)

    def describe(self) -> dict[str, Any]:
        facts = (fact for setup in self._setups for fact in setup.data.items())
        return {name: value for name, value in facts if name.startswith("hand_made_")}

    def trained_on(self) -> list[Task]:
        agents: list[Any] = [setup.agent for setup in self._setups]
        return [task for agent in agents for task in agent.trained_on(None, None)]

    def identity(self) -> str:
        return " ".join(solver.identity() for solver in self._solvers)

    def replay(self, task: Task, attempt: Attempt) -> Any:
        return self._setups[int(attempt.metrics["stage"])].solver.replay(task, attempt)

    def __call__(self, task: Task, seed: int) -> Sequence[Attempt]:
        found: list[Attempt] = []
        for stage, solver in enumerate(self._solvers):
            answer: Any = solver(task, seed)
            found = merged([*found, *(self._rated(x, stage) for x in answer.attempts)])
            if found and (found[0].confidence or 0) >= self.enough_confidence:
                break
        return found

    def _rated(self, attempt: Attempt, stage: int) -> Attempt:
        """A policy with no confidence of its own is trusted where it fits, and with few steps."""
        chance = attempt.confidence
        if chance is None:
            steps = len(attempt.program or ())
            chance = bool(attempt.fits) * self.step_factor**steps
        return attempt._replace(confidence=chance, metrics={"stage": stage})


def merged(attempts: Sequence[Attempt]) -> list[Attempt]:
    """The likeliest first. Equal grids are wrong only if each source of them is."""
    by_grids: dict[tuple, Any] = {}
    for attempt in attempts:
        if other := by_grids.get(key := (*map(grid_key, attempt.grids),)):
            two: list[Any] = sorted([other, attempt], key=lambda x: x.confidence)
            attempt = two[1]._replace(
                confidence=1 - (1 - two[0].confidence) * (1 - two[1].confidence)
            )
        by_grids[key] = attempt
    return sorted(by_grids.values(), key=lambda attempt: -attempt.confidence)
