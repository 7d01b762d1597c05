"""Builds the task-level environments from settings. configs/env/arc_task.yaml explains each key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from arcbase.envs.arc_task.environment import TaskEnv, TaskTable
from arcbase.envs.arc_task.operations import GROUPS, Operations
from arcbase.envs.arc_task.training import Training, TrainingEnv
from arcbase.envs.errors import InputError
from arcbase.envs.families import EnvSettings
from arcbase.envs.tasks.files import MAX_SIDE, Pair, Task, tasks_in_memory
from arcbase.envs.tasks.scenarios import Scenario, largest_side, load_scenario

type Built = tuple[TaskEnv, TaskTable]


class TaskConfig(EnvSettings):
    name: Literal["arc_task"] = "arc_task"
    scenario: Scenario
    operations: Annotated[tuple[str, ...], Field(min_length=1)] = ("all",)
    fit: bool = True
    max_episode_steps: Annotated[int, Field(ge=2, le=100)] = 13
    progress_reward: NonNegativeFloat = 0.25
    canvas: Annotated[int, Field(ge=2, le=MAX_SIDE)] | None = None
    training: Training = Training()

    training_only = ("training",)
    whole_tasks = True

    def training_tasks(self) -> Sequence[Task]:
        if self.scenario.mix:
            raise InputError("env=arc_task weighs no sources. Use env.training.more_scenarios.")
        own, *more = map(load_scenario, self._training_scenarios())
        return [task for tasks in (own, *more) for task in tasks] if more else own

    def scenario_to_score(self) -> Scenario:
        return self.scenario

    def trains_on(self, scenario: Scenario) -> bool:
        return [scenario] == self._training_scenarios()

    @property
    def answer_side(self) -> int:
        return self.canvas or MAX_SIDE

    def canvas_for(
        self, tasks: Sequence[Task], answered: Sequence[Scenario] = (), saved: int | None = None
    ) -> int:
        """A program may pass through a grid that is larger than any of the task's."""
        sides = (min(MAX_SIDE, 2 * largest_side(each)) for each in self._training_scenarios())
        return self.training.canvas or max(5, self.canvas or saved or max(sides))

    def for_training(self, tasks: Sequence[Task], canvas: int) -> Built:
        def fits(pair: Pair) -> bool:
            return Task("", (pair,), ()).side <= canvas

        fitting = [Task(task.name, (*filter(fits, task.demonstrations),), ()) for task in tasks]
        if not (fitting := [task for task in fitting if task.demonstrations]):
            raise InputError(f"No demonstration to train on fits a canvas of {canvas}.")
        fields = self._fields(canvas, self.training.demonstrations, fitting)
        return TrainingEnv(*fields, self.training), TaskTable.of(fitting, canvas)

    def for_evaluation(self, tasks: Sequence[Task], canvas: int) -> Built:
        small = canvas <= 10 and all(task.side <= 5 for task in tasks)
        # Rounded up, so that most sets share a compiled program.
        slots = -(-max(len(task.demonstrations + task.tests) for task in tasks) // 6) * 6
        return self._as_they_are(tasks, self.canvas or (10 if small else MAX_SIDE), slots)

    def for_answering(self, task: Task, canvas: int, all_pairs: bool, place: int) -> Built:
        slots = 12
        while slots < len(task.demonstrations + task.tests):
            slots *= 4
        env, table = self._as_they_are([task], self.answer_side, slots)
        spare = [(0, slots - len(table.grids))] + [(0, 0)] * 3
        return env, table._replace(grids=np.pad(table.grids, spare, constant_values=-1))

    def pinned(self) -> dict[str, Any]:
        return {}

    def _training_scenarios(self) -> list[Scenario]:
        return [self.scenario, *(Scenario(name=name) for name in self.training.more_scenarios)]

    def _as_they_are(self, tasks: Sequence[Task], canvas: int, slots: int) -> Built:
        if (task := max(tasks, key=lambda task: task.side)).side > canvas:
            raise InputError(f"A canvas of {canvas} is too small: {task.name} needs {task.side}.")
        return TaskEnv(*self._fields(canvas, slots, tasks)), TaskTable.of(tasks, canvas)

    def _fields(
        self, canvas: int, slots: int, tasks: Sequence[Task]
    ) -> tuple[Operations, int, int, int, bool, float, tuple[Task, ...]]:
        groups = (
            each for name in self.operations for each in (GROUPS if name == "all" else [name])
        )
        rules = self.max_episode_steps, self.fit, self.progress_reward
        blind = tuple(task.without_test_outputs() for task in tasks)
        return Operations(tuple(dict.fromkeys(groups))), canvas, slots, *rules, blind


def make_task_env(
    scenario: str | Mapping[str, Any],
    *,
    path: str | Path | None = None,
    tasks: Sequence[str] | None = None,
    **settings: Any,
) -> Built:
    """As `make`, for whole tasks as they are. `settings` are the other keys of `env=arc_task`."""
    name = "Custom" if isinstance(scenario, Mapping) else scenario
    given = {"scenario": {"name": name, "path": path and str(path), "tasks": tasks}}
    config = TaskConfig.check(given | settings, "env")
    in_memory = isinstance(scenario, Mapping)
    found = tasks_in_memory(scenario) if in_memory else load_scenario(config.scenario)  # type: ignore[arg-type]
    return config.for_evaluation(found, config.canvas_for(found))
