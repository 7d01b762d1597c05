"""Further sets of tasks that a run scores under their own names, as they are or transformed."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.tasks.files import Pair, Task, Tasks, skipped_from, task_hash
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.evaluation.contamination import TrainedOn
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.heldout import hash_test_outputs
from arcbase.experiment.evaluation.scores import Results
from arcbase.experiment.evaluation.summary import final_scores

TRANSFORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rotate": lambda grid: np.rot90(grid, -1),
    "flip_left_right": np.fliplr,
    "flip_top_bottom": np.flipud,
    "transpose": np.transpose,
    "recolour": lambda grid: np.where(grid > 0, grid % 9 + 1, grid),
}


class NamedSet(NamedTuple):
    tasks: list[Task]
    evaluator: Evaluator

    def results(self, params: Params, seed: int) -> Results:
        results = Results(self.evaluator.env)
        for episodes in self.evaluator.play(params, seed, record=False):
            results.add(episodes)
        return results

    def scores(self, trained_on: TrainedOn, params: Mapping[int, Params]) -> dict[str, Any]:
        by_seed = {seed: self.results(own, seed) for seed, own in params.items()}
        scores = final_scores(self.evaluator, self.tasks, trained_on, params, by_seed)
        return scores | {
            "task_hash": task_hash(self.tasks),
            "test_output_hash": hash_test_outputs(self.tasks),
        }


def load_set(name: str, given: str | Mapping[str, Any]) -> list[Task]:
    values = {"name": given} if isinstance(given, str) else dict(given)
    word = values.pop("transform", None)
    tasks = load_scenario(Scenario.check(values, f"evaluation.sets.{name}"))
    if word is None:
        return tasks
    if (transform := TRANSFORMS.get(str(word))) is None:
        hint = near_matches(str(word), TRANSFORMS)
        raise InputError(f"evaluation.sets.{name}.transform={word} is not known.{hint}")

    def changed(pairs: tuple[Pair, ...]) -> tuple[Pair, ...]:
        return tuple(
            Pair(transform(p.input), None if p.output is None else transform(p.output))
            for p in pairs
        )

    copies = (Task(task.name, changed(task.demonstrations), changed(task.tests)) for task in tasks)
    return Tasks(copies, skipped_from(tasks))
