"""The training environment of one task, padded so that tasks share a compiled program."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from arcbase.envs.arc_rules.build import Built, RulesConfig
from arcbase.envs.arc_rules.sheets import MAX_VIEWS
from arcbase.envs.arc_rules.table import RuleTable
from arcbase.envs.tasks.files import Task

_PROBLEMS = 12  # A task's few are repeated. Up to 4 of them divide this, and are equally likely.
_WORDS = 512
_SMALL_SHEET = 16  # words. A step costs by the largest sheet that there is room for.
_BY_SHEET = "first_word", "num_words", "colouring_labels", "condition_labels"


def for_fine_tuning(settings: RulesConfig, task: Task) -> Built | None:
    """None if the task has no demonstration to hold out."""
    if len(task.demonstrations) < 2:
        return None
    env, params = settings.for_training([task], None)
    table = RuleTable.of([*islice(cycle(params.problems), _PROBLEMS)], _WORDS)
    spare = MAX_VIEWS * settings.training.held_out - len(table.first_word)

    def padded(rows: np.ndarray) -> Any:
        return np.pad(rows, [(0, spare)] + [(0, 0)] * (rows.ndim - 1))

    table = table._replace(**{name: padded(getattr(table, name)) for name in _BY_SHEET})
    if table.num_words.max() <= _SMALL_SHEET:
        table = table._replace(places=table.places[:_SMALL_SHEET])
    params.table = table
    return env, params
