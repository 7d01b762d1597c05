"""Builds the task-level environments from settings. configs/env/arc_task.yaml explains each key."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat

from arcbase.envs.arc.build import Scenarios, evaluation_scenario
from arcbase.envs.arc_task.environment import TaskEnv, TaskTable
from arcbase.envs.arc_task.operations import GROUPS, Operations
from arcbase.envs.arc_task.training import Training, TrainingEnv
from arcbase.envs.errors import InputError
from arcbase.envs.settings import EnvSettings
from arcbase.envs.tasks.files import MAX_SIDE, Task, tasks_in_memory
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
    if isinstance(scenario, Mapping):
        return for_evaluation(config, tasks_in_memory(scenario), config.scenario)
    return for_evaluation(config, load_scenario(config.scenario), config.scenario)


def read_scenarios(config: Mapping[str, Any]) -> Scenarios:
    settings, other = TaskConfig.check(config["env"], "env"), evaluation_scenario(config)
    if settings.scenario.mix:
        raise InputError("env=arc_task weighs no sources. Use env.training.more_scenarios.")
    own = load_scenario(settings.scenario)
    more = [
        t for name in settings.training.more_scenarios for t in load_scenario(Scenario(name=name))
    ]
    evaluated = own if other == settings.scenario else load_scenario(other)
    return Scenarios(own + more if more else own, evaluated)


def from_config(config: Mapping[str, Any]) -> tuple[Built, Built]:
    settings = TaskConfig.check(config["env"], "env")
    tasks, evaluated = config.get("scenarios") or read_scenarios(config)
    scenario = evaluation_scenario(config)
    return _for_training(settings, tasks), for_evaluation(settings, evaluated, scenario)


def for_evaluation(config: TaskConfig, tasks: Sequence[Task], scenario: Scenario) -> Built:
    canvas, largest = _canvas(config, scenario), max(tasks, key=lambda task: task.side)
    if largest.side > canvas:
        raise InputError(f"A canvas of {canvas} is too small: {largest.name} needs {largest.side}.")
    # Rounded up, so that most sets share a compiled program.
    slots = -(-max(len(task.demonstrations + task.tests) for task in tasks) // 6) * 6
    return TaskEnv(*_fields(config, canvas, slots, tasks)), TaskTable.of(tasks, canvas)


def _for_training(config: TaskConfig, tasks: Sequence[Task]) -> Built:
    settings, scenarios = (
        config.training,
        [Scenario(name=n) for n in config.training.more_scenarios],
    )
    canvas = settings.canvas or max(5, *(_canvas(config, x) for x in [config.scenario, *scenarios]))
    fitting = [
        Task(task.name, pairs, ())
        for task in tasks
        if (pairs := tuple(p for p in task.demonstrations if max(map(_side, p)) <= canvas))
    ]
    if not fitting:
        raise InputError(f"No demonstration to train on fits a canvas of {canvas}.")
    fields = _fields(config, canvas, settings.demonstrations, fitting)
    return TrainingEnv(*fields, settings), TaskTable.of(fitting, canvas)


def _side(grid: Any) -> int:
    return max(grid.shape)


def _canvas(config: TaskConfig, scenario: Scenario) -> int:
    """A program may pass through a grid that is larger than any of the task's."""
    return config.canvas or min(MAX_SIDE, 2 * largest_side(scenario))


def _fields(
    config: TaskConfig, canvas: int, slots: int, tasks: Sequence[Task]
) -> tuple[Operations, int, int, int, bool, float, tuple[Task, ...]]:
    groups = (
        group for name in config.operations for group in (GROUPS if name == "all" else [name])
    )
    rules = config.max_episode_steps, config.fit, config.progress_reward
    blind = tuple(task.without_test_outputs() for task in tasks)
    return Operations(tuple(dict.fromkeys(groups))), canvas, slots, *rules, blind
