"""Turns played ARC episodes into the pictures' input."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs.arc.environment import SPACES
from arcbase.envs.arc.text import action_text
from arcbase.envs.spaces import GridSpace
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.replays import Replay
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.playback import actions_of, recorded, with_observations
from arcbase.experiment.storage.datasets import Dataset, Episode


class Place(NamedTuple):
    """Of a pair in an evaluation."""

    evaluator: Evaluator
    episode_index: int
    task: Task
    pair: int  # among the task's demonstrations and then its test pairs

    @property
    def is_test(self) -> bool:
        return self.pair >= len(self.task.demonstrations)


def places_of(evaluator: Evaluator, tasks: Sequence[Task]) -> list[Place]:
    """Of all the demonstrations."""
    pairs = [(task, i) for task in tasks for i in range(len(task.demonstrations))]
    return [Place(evaluator, index, *pair) for index, pair in enumerate(pairs)]


def play_pairs(
    params: Params, seed: int, places: Sequence[Place]
) -> Iterator[tuple[Episode, Replay]]:
    for _, alike in groupby(places, lambda place: id(place.evaluator)):
        yield from _play(params, seed, [*alike])


def _play(params: Params, seed: int, places: Sequence[Place]) -> Iterator[tuple[Episode, Replay]]:
    evaluator = places[0].evaluator
    env: Any = evaluator.env.unwrapped
    space, remaining = env.action_space(evaluator.env_params), iter(places)
    indices, names = np.array([p.episode_index for p in places]), [p.task.name for p in places]
    greedy = evaluator.settings.policy == "greedy"
    for batch in evaluator.play_these(params, seed, indices, names, greedy):
        for episode, seen in zip(recorded(env, batch, ""), batch.outcomes, strict=True):
            *_, task, pair = next(remaining)
            episode = episode._replace(task=task, pair=pair)
            replay = replay_of(episode, seen[: len(episode.steps["rewards"]) + 1], space)
            yield episode, replay


def recorded_replays(dataset: Dataset) -> Iterator[Replay]:
    """Each on the smallest canvas that holds it."""
    assert dataset.settings is not None
    actions = dataset.settings.action
    ids = tuple(range(len(actions.names)))
    space = SPACES[actions.mode](dataset.settings.canvas, ids, actions.names)
    for episode in with_observations(dataset):
        seen = np.concatenate(
            [episode.steps["observations"], episode.steps["next_observations"][-1:]]
        )
        replay = replay_of(episode, seen[..., 0], space)
        yield replace(replay.cropped(), title=f"{replay.title}, {episode.player}")


def replay_of(episode: Episode, grids: np.ndarray, space: GridSpace) -> Replay:
    output, actions = episode.grids.output, actions_of(episode)
    canvas = max(space.canvas, *(() if output is None else output.shape), 1)

    def padded(grids: np.ndarray, value: int) -> np.ndarray:
        spare = [(0, canvas - side) for side in grids.shape[-2:]]
        return np.pad(grids, [(0, 0)] * (grids.ndim - 2) + spare, constant_values=value)

    test = episode.pair - len(episode.task.demonstrations)
    pair = f"pair {episode.pair + 1}" if test < 0 else f"test pair {test + 1}"
    grids = padded(grids, -1)
    target = np.full_like(grids[0], -1) if output is None else padded(output, -1)
    return Replay(
        title=f"{episode.task.name}, {pair}",
        answer_shown=episode.answer_shown,
        correct=np.array_equal(grids[-1], target),
        target=target,
        grids=grids,
        selections=[padded(space.selection(action), False) for action in actions],
        operations=[action_text(space, action).split()[0] for action in actions],
        rewards=episode.steps["rewards"].tolist(),
    )
