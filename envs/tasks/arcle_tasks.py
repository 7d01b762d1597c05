"""The grids of ARCLE's learning benchmark. All are 5 × 5, since it has no operation to resize."""

from collections.abc import Sequence

import numpy as np

from arcbase.envs.tasks.files import Pair, Task
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS

SIDE = 5


def random_tasks(name: str, count: int, num_pairs: int, seed: int) -> list[Task]:
    """Pairs of unrelated grids. NumPy has promised never to change `RandomState`'s numbers."""
    shape = count, num_pairs, 2, SIDE, SIDE
    grids = np.random.RandomState(seed).randint(NUM_COLOURS, size=shape, dtype=np.int8)
    return [
        Task(f"{name}_{index}", tuple(Pair(*pair) for pair in pairs), ())
        for index, pairs in enumerate(grids)
    ]


def small_tasks(tasks: Sequence[Task]) -> list[Task]:
    """The demonstrations that fit, with black added below and to the right."""

    def padded(grid: np.ndarray) -> np.ndarray:
        return np.pad(grid, [(0, SIDE - length) for length in grid.shape])

    kept = {
        task.name: tuple(
            Pair(padded(start), padded(goal))
            for start, goal in task.demonstrations
            if goal is not None and max(*start.shape, *goal.shape) <= SIDE
        )
        for task in tasks
    }
    return [Task(name, pairs, ()) for name, pairs in kept.items() if pairs]
