"""Finds which of our pairs a recorded episode was played on, by its grids and never by its name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arcbase.envs.datasets.episodes import Dataset, Episode
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Pair, Task, grid_key
from arcbase.envs.tasks.side_by_side import pairs_shown

type Place = tuple[Task, int]  # as `Episode.task` and `Episode.pair`

_CONTEXT = "demonstration "  # how the names of the contextual channels begin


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
            if _key((task.demonstrations + task.tests)[number]) == _key(episode.grids)
            and self._demonstrations(task) == self._demonstrations(episode.task)
        ]

    def by_observation(self, episode: Episode, channels: Sequence[str]) -> list[Place]:
        """The demonstrations that agree with its first observation, which has these channels."""
        if np.ndim(episode.field("observations")) != 4:
            return []
        played, context = _first_seen(episode, channels)
        return [
            (task, number)
            for task, number in self._with_input(played.input, episode)
            if number < len(task.demonstrations)
            and (played.output is None or _key(played) == _key(task.demonstrations[number]))
            and _pairs(context) <= self._demonstrations(task)
        ]

    def _with_input(self, grid: np.ndarray, episode: Episode) -> list[Place]:
        places = self._by_input.get(grid_key(grid), [])
        return sorted(places, key=lambda place: place[0].name != episode.task.name)

    def _demonstrations(self, task: Task) -> set[tuple]:
        if id(task) not in self._shown:  # It holds the task, so that no other gets its id.
            self._shown[id(task)] = task, _pairs(task.demonstrations)
        return self._shown[id(task)][1]


def on_canvas(
    dataset: Dataset, tasks: Sequence[Task], canvas: int, channels: Sequence[str] = ()
) -> Dataset:
    """The episodes on these tasks' grids that fit the canvas, under these tasks' names.

    `channels` are those of the observations that a data set without settings holds.
    """
    matcher, settings, kept = Matcher(tasks), dataset.settings, []
    fitting = {id(task) for task in dataset.tasks if settings and _side(task) <= canvas}
    renamed: dict[tuple[int, str], Task] = {}
    for episode in dataset.episodes:
        fitted: Episode | None = episode
        if settings:
            places = matcher.by_task(episode)
            fitted = _fitted(episode, canvas) if id(episode.task) in fitting else None
        else:
            known = channels or ["grid", "target"][: 1 + episode.answer_shown]
            places = matcher.by_observation(episode, known)
        if places and fitted:
            own = replace(episode.task, name=places[0][0].name)
            kept.append(fitted._replace(task=renamed.setdefault((id(episode.task), own.name), own)))
    return Dataset(kept, settings and settings.model_copy(update={"canvas": canvas}))


def pairs_painted(
    dataset: Dataset, tasks: Sequence[Task], channels: Sequence[str]
) -> list[Pair] | None:
    """What the episodes of `on_canvas` teach, with these channels. None if that is unknown."""
    matcher, found = Matcher(tasks), []
    if dataset.settings:
        shown = dataset.tasks if any(name.startswith(_CONTEXT) for name in channels) else ()
        found = [pair for task in shown for pair in task.demonstrations]
        return _distinct(found + [episode.grids for episode in dataset.episodes])
    for episode in dataset.episodes:
        played, context = _first_seen(episode, channels)
        found += context
        if episode.task.demonstrations and episode.pair >= 0:
            found.append(episode.grids)
            continue
        own = [task.demonstrations[i] for task, i in matcher.by_observation(episode, channels)]
        if played.output is None and not context:
            # Any task may have this input, so only a right answer tells which pair it was.
            ended = grid_key(live(episode.steps["next_observations"][-1, ..., 0]))
            own = [pair for pair in own if grid_key(np.asarray(pair.output)) == ended]
        if not own:
            return None
        found += own
    return _distinct(found)


def demonstrations_shown(dataset: Dataset) -> list[Pair] | None:
    """What episodes on whole tasks teach. None if that is unknown."""
    found = [pair for task in dataset.tasks for pair in task.demonstrations]
    for steps in (each.steps for each in dataset.episodes if not each.task.demonstrations):
        # In the first observation of `env=arc_task`, each grid is still the input.
        grids, progress = steps.get("observations_grids"), steps.get("observations_progress")
        if grids is None or progress is None or progress[0].any():
            return None
        found += [pair for pair in pairs_shown(grids[0]) if pair.output is not None]
    return _distinct(found)


def _first_seen(episode: Episode, channels: Sequence[str]) -> tuple[Pair, list[Pair]]:
    """The pair that it plays, with an output if that is shown, and the demonstrations beside it."""
    planes = np.moveaxis(episode.steps["observations"][0], -1, 0)
    seen = dict(zip(channels, map(live, planes), strict=False))
    grids = [grid for name, grid in seen.items() if name.startswith(_CONTEXT)]
    context = [pair for pair in map(Pair, grids[::2], grids[1::2]) if pair.input.size]
    return Pair(seen["grid"], seen.get("target")), context


def _key(pair: Pair) -> tuple:
    return tuple(grid_key(grid) for grid in pair if grid is not None)


def _pairs(pairs: Sequence[Pair]) -> set[tuple]:
    return {*map(_key, pairs)}


def _distinct(pairs: Sequence[Pair]) -> list[Pair]:
    return [*{_key(pair): pair for pair in pairs}.values()]


def _side(task: Task) -> int:
    return replace(task, demonstrations=task.demonstrations + task.tests).side


def _fitted(episode: Episode, canvas: int) -> Episode | None:
    action = episode.field("action")
    if (cells := action.get("selection")) is None:
        reach = max(x.max() for name, x in action.items() if name != "operation")
        return episode if reach < canvas else None
    kept = np.pad(cells, ((0, 0), (0, canvas), (0, canvas)))[:, :canvas, :canvas].copy()
    steps = episode.steps | {"action_selection": kept}
    return episode._replace(steps=steps) if kept.sum() == cells.sum() else None
