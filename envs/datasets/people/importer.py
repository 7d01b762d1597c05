"""Turns recordings into a data set, with an episode for each test pair that a person worked on."""

import warnings
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from arcbase.envs.datasets.episodes import ArcSettings, Dataset, Episode
from arcbase.envs.datasets.people import edits
from arcbase.envs.datasets.people.files import Event, Recording, recordings
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.files import MAX_SIDE, Task, valid_text
from arcbase.envs.tasks.scenarios import Family, load_family

RIGHT, WRONG = "Kept, and ends on the right grid", "Kept, and ends on another grid"
NO_TASK, DAMAGED = "Dropped: its task is not among ours", "Dropped: damaged, or above 30 × 30"
OTHER_INPUT, EMPTY = "Dropped: its test input is not ours", "Dropped: it has no edit or submit"
FATES = RIGHT, WRONG, OTHER_INPUT, EMPTY, DAMAGED, NO_TASK

_FAMILIES = {"ARC": "AGI1", "ARC-AGI-2": "AGI2", "Mini-ARC": "Mini", "ConceptARC": "Concept"}
_SETTINGS = {
    "action": {"mode": "bbox"},
    "observation_wrappers": {"input_grid": True, "contextual": True},
    "context_pairs": 5,
    "canvas": MAX_SIDE,
}


@dataclass
class Counts:
    recordings: Counter[str] = field(default_factory=Counter)  # by what became of them
    edits: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    wrong_submits: int = 0  # left out, since the person went on and our episode would have ended


def import_recordings(place: Path) -> tuple[Dataset, Counts]:
    episodes, counts, family = [], Counts(), cache(_family)
    for name, content in recordings(place):
        try:
            recording = Recording.model_validate_json(content)
            found = family(_FAMILIES.get(recording.dataset))
            task = found and found.task(recording.task)
            fate, own = _import_one(recording, task, name, counts) if task else (NO_TASK, [])
        except ValueError as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            warnings.warn(valid_text(f"The recording {name} is skipped: {cause}."), stacklevel=1)
            fate, own = DAMAGED, []
        counts.recordings[fate] += 1
        episodes += own
    if not episodes:
        raise InputError(f"{place} has no recording on a task of ours in history_files/.")
    episodes.sort(key=lambda episode: episode.player)  # An archive may have any order.
    return Dataset(episodes, ArcSettings.check(_SETTINGS)), counts


def _family(name: str | None) -> Family | None:
    try:
        return load_family(name) if name else None
    except InputError as error:
        warnings.warn(f"The recordings on {name} tasks are dropped. {error}", stacklevel=1)
        return None


def _import_one(
    recording: Recording, task: Task, name: str, counts: Counts
) -> tuple[str, list[Episode]]:
    by_pair: dict[str, list[tuple[Event, Any]]] = defaultdict(list)
    for event in (entry.event for entry in recording.history):
        if event and event.pair and (event.image is not None or event.action == "copy"):
            by_pair[event.pair].append((event, None if event.image is None else _grid(event)))
    episodes, right = [], True
    for handle, events in by_pair.items():
        if not any(event.action in (*edits.EDITS, "submit") for event, _ in events):
            continue  # The person only looked at this pair.
        # Versions of a task differ in the order of their test pairs.
        order = sorted(range(len(task.tests)), key=lambda i: f"test {i} output" != handle)
        tests = [i for i in order if np.array_equal(task.tests[i].input, events[0][1])]
        if not tests:
            return OTHER_INPUT, []
        episodes.append((tests[0], events))
    played = []
    for test, events in episodes:
        player = edits.Player(task.tests[test])
        terminated = _follow(player, events, counts)
        solved = np.array_equal(player.grid, np.asarray(task.tests[test].output))
        right &= solved
        if player.actions:
            parts = zip(edits.ACTION_FIELDS, np.array(player.actions, np.int8).T, strict=True)
            steps = {f"action_{key}": values for key, values in parts}
            steps["rewards"] = np.array(player.rewards, np.float32)
            pair, shown = len(task.demonstrations) + test, recording.summary.reveals > 0
            played.append(Episode(task, pair, valid_text(name), shown, terminated, steps, solved))
    return (EMPTY if not played else RIGHT if right else WRONG), played


def _follow(player: edits.Player, events: list, counts: Counts) -> bool:
    """Up to the first submit that the person was told is right. Whether it ends by submitting."""
    acts = [i for i, (event, _) in enumerate(events) if event.action in (*edits.EDITS, "submit")]
    for index, (event, grid) in enumerate(events[: acts[-1] + 1]):
        grid = player.grid if grid is None else grid
        if event.action in edits.EDITS or not np.array_equal(grid, player.grid):
            counts.edits[valid_text(event.action)][player.follow(event, grid)] += 1
        if event.action == "submit":
            if event.correct or index == acts[-1]:
                return player.attempt([edits.SUBMIT], grid)
            counts.wrong_submits += 1
    return False


def _grid(event: Event) -> np.ndarray:
    grid = np.array(event.image)
    if grid.ndim != 2 or not grid.size or max(grid.shape) > MAX_SIDE:
        raise ValueError(f"a grid has the shape {grid.shape}")
    if grid.min() < 0 or grid.max() > 9:
        raise ValueError("a grid has a colour outside 0 to 9")
    return grid.astype(np.int8)
