"""Finds the tasks and pairs that a policy was trained on, by content and under any name."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arcbase.envs.tasks.files import Pair, Task
from arcbase.envs.tasks.numpy_grids import NUM_COLOURS, ORIENTATIONS
from arcbase.experiment.storage.run_folder import RunFolder

_COLOURS = bytes(range(NUM_COLOURS))


class TrainedOn(NamedTuple):
    """The demonstrations of a run, and of every run behind its `init_from`."""

    pairs: set[str]  # of `fingerprint`
    patterns: set[str] | None  # of `pattern`; None if they are not all known

    @classmethod
    def stored(cls, folder: RunFolder) -> "TrainedOn":
        return cls(folder.training_pairs(), folder.training_patterns())

    @classmethod
    def gathered(cls, tasks: Sequence[Task] | None, init_from: str | None) -> "TrainedOn":
        """Those of `init_from` are copied, so that the check outlives that folder."""
        before = cls.stored(RunFolder.existing(init_from)) if init_from else cls(set(), set())
        if tasks is None:
            return cls(before.pairs, None)
        own = [pair for task in tasks for pair in task.demonstrations]
        patterns = None if before.patterns is None else before.patterns | {*map(pattern, own)}
        return cls(before.pairs | {*map(fingerprint, own)}, patterns)

    def has_copy_of(self, pair: Pair) -> bool:
        return self.patterns is not None and pattern(pair) in self.patterns


def tasks_seen(tasks: Sequence[Task], trained_on: TrainedOn) -> dict[str, Any]:
    """The tasks of which all, or only some, demonstrations were trained on."""
    exactly, seen, partly = [], [], []
    for task in tasks:
        new = [pair for pair in task.demonstrations if fingerprint(pair) not in trained_on.pairs]
        num_new = sum(not trained_on.has_copy_of(pair) for pair in new)
        exactly += [task.name] * (not new)
        seen += [task.name] * (num_new == 0)
        partly += [task.name] * (0 < num_new < len(task.demonstrations))
    known = trained_on.patterns is not None or len(exactly) == len(tasks)
    return {
        "tasks_seen": seen if known else None,
        "tasks_partly_seen": partly if known else None,
        "tasks_seen_exactly": exactly,
    }


def fingerprint(pair: Pair) -> str:
    return digest(json.dumps([grid.tolist() for grid in pair if grid is not None]).encode())


def pattern(pair: Pair) -> str:
    """A fingerprint that a pair shares with its turned, mirrored and recoloured copies."""
    grids = [grid for grid in pair if grid is not None]
    return digest(min(_without_colours([*map(turn, grids)]) for turn in ORIENTATIONS.values()))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _without_colours(grids: Sequence[np.ndarray]) -> bytes:
    """The grids' sizes, and their cells with the colours numbered as they first appear."""
    cells = b"".join(grid.astype(np.int8).tobytes() for grid in grids)
    order = bytes(sorted(_COLOURS, key=(cells + _COLOURS).index))
    sizes = bytes(side for grid in grids for side in grid.shape)
    return sizes + cells.translate(bytes.maketrans(order, _COLOURS))
