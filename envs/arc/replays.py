"""Turns an episode on one pair into the pictures' input."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from arcbase.envs.arc.text import action_text
from arcbase.envs.spaces import GridSpace
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.replays import Replay


def each_action(fields: Mapping[str, np.ndarray]) -> list[dict[str, Any]]:
    """From a dict of [T, ...]."""
    return [dict(zip(fields, each, strict=True)) for each in zip(*fields.values(), strict=True)]


def replay_of(
    task: Task,
    pair: int,
    answer_shown: bool,
    space: GridSpace,
    actions: Sequence[dict[str, Any]],
    rewards: np.ndarray,
    grids: np.ndarray,
) -> Replay:
    """`pair` counts the demonstrations and then the test pairs. `grids` is int8[T + 1, H, W]."""
    output = (task.demonstrations + task.tests)[pair].output
    canvas = max(space.canvas, *(() if output is None else output.shape), 1)

    def padded(grids: np.ndarray, value: int) -> np.ndarray:
        spare = [(0, canvas - side) for side in grids.shape[-2:]]
        return np.pad(grids, [(0, 0)] * (grids.ndim - 2) + spare, constant_values=value)

    test = pair - len(task.demonstrations)
    grids = padded(grids, -1)
    target = np.full_like(grids[0], -1) if output is None else padded(output, -1)
    return Replay(
        title=f"{task.name}, pair {pair + 1}" if test < 0 else f"{task.name}, test pair {test + 1}",
        answer_shown=answer_shown,
        correct=np.array_equal(grids[-1], target),
        target=target,
        grids=grids,
        selections=[padded(space.selection(action), False) for action in actions],
        operations=[action_text(space, action).split()[0] for action in actions],
        rewards=rewards.tolist(),
    )
