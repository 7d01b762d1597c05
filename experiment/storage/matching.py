"""Finds which of our pairs a recorded episode was played on, by its grids and never by its name."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Pair, Task, grid_key
from arcbase.experiment.storage.datasets import Episode

type Place = tuple[Task, int]  # as `Episode.task` and `Episode.pair`


class Matcher:
    """Both methods give every place that fits, those under the recorded name first."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._by_input: dict[tuple, list[Place]] = defaultdict(list)
        self._shown: dict[int, tuple[Task, set[tuple]]] = {}
        for task in tasks:
            for number, pair in enumerate(task.demonstrations + task.tests):
                self._by_input[grid_key(pair.input)].append((task, number))

    def by_task(self, episode: Episode) -> list[Place]:
        """The task has the recorded demonstrations, in any order, and the pair that was played."""
        return [
            (task, number)
            for task, number in self._with_input(episode.grids.input, episode)
            if _pairs([(task.demonstrations + task.tests)[number]]) == _pairs([episode.grids])
            and self._demonstrations(task) == self._demonstrations(episode.task)
        ]

    def by_observation(self, episode: Episode, channels: Sequence[str]) -> list[Place]:
        """The demonstrations that agree with its first observation, which has these channels."""
        observations = episode.field("observations")
        if np.ndim(observations) != 4:
            return []
        seen = dict(zip(channels, map(live, np.moveaxis(observations[0], -1, 0)), strict=False))
        context = [grid for name, grid in seen.items() if name.startswith("demonstration ")]
        played = _pairs([Pair(seen["grid"], seen.get("target"))])
        shown = _pairs([*map(Pair, context[::2], context[1::2])])
        return [
            (task, number)
            for task, number in self._with_input(seen["grid"], episode)
            if number < len(task.demonstrations)
            and ("target" not in seen or played == _pairs([task.demonstrations[number]]))
            and shown <= self._demonstrations(task)
        ]

    def _with_input(self, grid: np.ndarray, episode: Episode) -> list[Place]:
        places = self._by_input.get(grid_key(grid), [])
        return sorted(places, key=lambda place: place[0].name != episode.task.name)

    def _demonstrations(self, task: Task) -> set[tuple]:
        if id(task) not in self._shown:  # It holds the task, so that no other gets its id.
            self._shown[id(task)] = task, _pairs(task.demonstrations)
        return self._shown[id(task)][1]


def _pairs(pairs: Sequence[Pair]) -> set[tuple]:
    """An observation's unused slots hold empty grids."""
    return {tuple(grid_key(x) for x in pair if x is not None) for pair in pairs if pair.input.size}
