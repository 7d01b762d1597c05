"""Everything that a run needs, and the facts about its data that its folder records."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from arcbase.agents.heads.action_scorer import shipped
from arcbase.agents.sources import Nothing
from arcbase.envs import InputError
from arcbase.envs.arc.build import Scenarios
from arcbase.envs.arc.config import ArcConfig
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.envs.generated.endless import EndlessEnv
from arcbase.envs.generated.sets import first_tasks
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.envs.tasks.scenarios import MAX_SAMPLE, Scenario, load_scenario
from arcbase.experiment.evaluation.contamination import TrainedOn, tasks_seen
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.heldout import hash_test_outputs
from arcbase.experiment.evaluation.named_sets import NamedSet
from arcbase.experiment.loggers.console import tasks_seen_notice
from arcbase.experiment.schema import Budget, Config
from arcbase.experiment.storage.datasets import Dataset
from arcbase.experiment.training.update import Parts


@dataclass(frozen=True)
class Setup:
    config: Config
    parts: Parts
    evaluator: Evaluator
    budget: Budget
    scenarios: Scenarios  # read once, so that the score is of the files as they were at the start
    sets: Mapping[str, NamedSet] = field(default_factory=dict)
    dataset: Dataset | None = None  # what an offline agent learns from
    dataset_hash: str | None = None

    def learned_tasks(self) -> Sequence[Task]:
        """With the pairs that training can draw as their demonstrations, and no others."""
        env, tasks = self.parts.env.unwrapped, self.scenarios.training
        if isinstance(env, TaskEnv):
            network, frozen = self.parts.agent.network, isinstance(self.parts.agent.source, Nothing)
            names = shipped()["scenarios"].split() if getattr(network, "pretrained", False) else ()
            before = [task for name in names for task in load_scenario(Scenario(name=name))]
            return [*before, *(() if frozen else env.tasks)]
        if isinstance(self.parts.agent.source, Nothing) or not isinstance(env, ArcEnv):
            return ()
        if self.dataset and self.dataset.settings:  # People played test pairs.
            played = {(id(e.task), e.pair): e.grids for e in self.dataset.episodes}.values()
            shown = self.dataset.tasks if env.channels.contextual else ()
            return [*shown, Task("played", tuple(played), ())]
        if self.dataset:  # Its episodes name their tasks, and not their pairs.
            names = {task.name for task in self.dataset.tasks}
            return [task for task in tasks if task.name in names]
        if isinstance(env, EndlessEnv):
            config, count = ArcConfig.check(self.config.env), min(env.num_tasks or 0, MAX_SAMPLE)
            given = config.scenario.name, count, env.generator.canvas, config.generator.primitives
            made = first_tasks(*given) if count else ()
            return [Task(task.name, task.demonstrations + task.tests, ()) for task in made]
        thresholds = self.parts.env_params.pairs.thresholds
        if thresholds is None or self.parts.num_policies:
            return tasks
        return [*compress(tasks, np.diff(thresholds, prepend=0) > 0)]

    def overlap_notices(self, trained_on: TrainedOn) -> Iterator[str]:
        """One for each evaluated set, other than the training tasks, that was seen in part."""
        training, evaluated = self.scenarios
        sets = {f"{name}: ": own.tasks for name, own in self.sets.items()}
        for prefix, tasks in ({"": evaluated} | sets).items():
            seen = tasks_seen(() if tasks is training else tasks, trained_on)
            if seen["tasks_seen"] != [] or seen["tasks_partly_seen"]:
                yield prefix + tasks_seen_notice(seen, len(tasks))

    def check_apart_from_tasks(self, path: Path, option: str) -> None:
        """Every JSON file below a task folder is read as a task, unless it is hidden."""
        evaluated = self.config.evaluation.scenario, *(self.config.evaluation.sets or {}).values()
        own = self.config.env.get("scenario")
        mixed = own.get("mix") or {} if isinstance(own, dict) else {}
        for scenario in (own, *mixed.values(), *evaluated):
            if isinstance(scenario, dict) and scenario.get("path"):
                tasks = Path(str(scenario["path"])).expanduser().resolve()
                if path.is_relative_to(tasks) and "/." not in str(path).removeprefix(str(tasks)):
                    raise InputError(
                        f"{path} is inside the task folder {tasks}, so what is written there "
                        f"would be read as tasks. Give {option} a place outside it."
                    )

    def describe(self) -> dict[str, Any]:
        evaluated = self.evaluator.env.describe().get("task_hash")
        data = self.parts.env.describe() | {"evaluation_task_hash": evaluated}
        if self.scenarios.evaluation and not data["answer_shown"]:
            data["test_output_hash"] = hash_test_outputs(self.scenarios.evaluation)
        for name, (tasks, _) in self.sets.items():
            data[f"{name}/task_hash"] = task_hash(tasks)
            if not data["answer_shown"]:
                data[f"{name}/test_output_hash"] = hash_test_outputs(tasks)
        return data | ({"dataset_hash": self.dataset_hash} if self.dataset_hash else {})
