"""Plays the test inputs, which the environment holds without their outputs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import jax
import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import grid_key
from arcbase.experiment.evaluation.episodes import Episodes, Evaluator

# By task, for each test input: the two attempts, and then any other grids that were sampled.
type Attempts = dict[str, list[list[np.ndarray]]]
# By task: the first attempt's `actions`, and if it `fits`.
type Programs = dict[str, dict[str, Any]]


class Answers(NamedTuple):
    by_samples: dict[int, Attempts]  # from the first 1, 2, 4, ... of the episodes, and from all
    programs: Programs

    @property
    def attempts(self) -> Attempts:
        return self.by_samples[max(self.by_samples)]


def answers_of(
    evaluator: Evaluator, params: Params, seed: int, evaluated: Sequence[Episodes] = ()
) -> Answers:
    """The first episode follows `evaluation.policy`, and the others are sampled.

    `evaluated` has the evaluation's episodes on whole tasks, which need not be played again.
    """
    evaluator, settings = evaluator.for_tests, evaluator.settings
    env = evaluator.env.unwrapped
    if isinstance(env, TaskEnv):
        return _on_whole_tasks(evaluator, env, params, seed, evaluated)
    assert isinstance(env, ArcEnv)
    names = env.test_names()
    indices = len(env.episode_names()) + np.arange(len(names))

    def final_grids(greedy: bool, draw: int = 0) -> list[np.ndarray]:
        played = evaluator.play_these(params, seed, indices, names, greedy, False, draw)
        ends = {i: x for own in played for i, x in zip(own.episode_index, own.outcome, strict=True)}
        return [live(ends[index]) for index in indices]

    # A painter or a solver draws no samples: in place of one, it plays its second best answer.
    ranks = getattr(evaluator.agent, "ranks_answers", False)
    samples = None if ranks else settings.samples
    greedy = ranks or (settings.first_attempt or settings.policy) == "greedy"
    draws = [final_grids(True)] if greedy else []
    draws += [final_grids(False, draw) for draw in range((samples or 2) - greedy)]

    def from_first(count: int) -> Attempts:
        """With `evaluation.samples`, the commonest grids come first."""
        attempts: Attempts = {task.name: [] for task in env.tasks}
        for name, *grids in zip(names, *draws[:count], strict=True):
            counts = Counter(map(grid_key, grids))
            commonest = sorted(grids, key=lambda grid: -counts[grid_key(grid)])
            attempts[name].append(_different(commonest) if samples else grids)
        return attempts

    return Answers({count: from_first(count) for count in _counts(samples)}, {})


def _on_whole_tasks(
    evaluator: Evaluator, env: TaskEnv, params: Params, seed: int, evaluated: Sequence[Episodes]
) -> Answers:
    """With `evaluation.samples`, the demonstrations choose: the best fit, and then the shortest."""
    settings = evaluator.settings

    def play(each: int, greedy: bool) -> Iterable[Episodes]:
        # A batch is as slow as the task in it with most demonstrations.
        indices = np.argsort([len(task.demonstrations) for task in env.tasks]).repeat(each)
        names = [env.tasks[index].name for index in indices]
        return evaluator.play_these(params, seed, indices, names, greedy, False, draw=1)

    greedy = (settings.first_attempt or settings.policy) == "greedy"
    first = evaluated if evaluated and settings.policy == "greedy" else play(int(greedy), True)
    by_task = defaultdict(list)
    for batches in (first, play((settings.samples or 2) - greedy, False)):
        for batch in batches:
            for row, index in enumerate(batch.episode_index):
                by_task[index].append(jax.tree.map(itemgetter(row), batch))

    found = Answers({count: {} for count in _counts(settings.samples)}, {})
    for index, task in enumerate(env.tasks):
        slots = len(task.demonstrations) + np.arange(len(task.tests))
        for count, attempts in found.by_samples.items():
            episodes = by_task[index][:count]
            if settings.samples:
                episodes.sort(key=lambda e: (-e.metrics["progress"], e.metrics["episode_length"]))
            grids = [[live(each.outcome["grids"][slot]) for each in episodes] for slot in slots]
            attempts[task.name] = [*map(_different, grids)]
        words = env.words(episodes[0].outcome["program"])
        found.programs[task.name] = {"actions": words, "fits": bool(episodes[0].metrics["correct"])}
    return found


def _counts(samples: int | None) -> list[int]:
    return sorted({samples, *(2**k for k in range(samples.bit_length()))}) if samples else [2]


def _different(grids: Sequence[np.ndarray]) -> list[np.ndarray]:
    """In order, and at least two."""
    once = [*{grid_key(grid): grid for grid in grids}.values()]
    return once if len(once) > 1 else once * 2
