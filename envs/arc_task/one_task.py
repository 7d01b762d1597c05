"""The training environment of one task, padded so that tasks share a compiled program."""

import jax
import numpy as np

from arcbase.envs.arc_task.build import Built, TaskConfig
from arcbase.envs.arc_task.environment import MAX_PAIRS
from arcbase.envs.tasks.files import Task


def for_fine_tuning(settings: TaskConfig, task: Task) -> Built | None:
    """On the canvas that it is answered on. None if no demonstration fits `training.canvas`."""
    canvas = settings.training.canvas or settings.for_answering(task, 0, False, 0)[0].canvas
    if all(Task("", (pair,), ()).side > canvas for pair in task.demonstrations):
        return None
    env, table = settings.for_training([task], canvas)
    spare = [(0, MAX_PAIRS - len(table.grids))] + [(0, 0)] * 3
    return env, table._replace(grids=jax.device_put(np.pad(table.grids, spare, constant_values=-1)))
