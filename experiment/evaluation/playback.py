"""From an evaluation's episodes to a data set, and from a data set back to whole steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.pair_table import PairTable, build_table
from arcbase.envs.interface import Environment
from arcbase.envs.tasks.files import Task
from arcbase.experiment.evaluation.episodes import Episodes
from arcbase.experiment.storage.datasets import Dataset, Episode, named, transitions
from arcbase.experiment.storage.matching import Matcher


def recorded(env: Environment, batch: Episodes, player: str) -> Iterator[Episode]:
    """`env` is the bare environment that played them."""
    tasks = {task.name: task for task in env.tasks} if isinstance(env, ArcEnv) else {}
    on_arc, names = bool(tasks), env.episode_names()
    names += tuple(task.name for task in tasks.values() for _ in task.tests)
    for row, index in enumerate(batch.episode_index):
        length, name = int(batch.metrics["episode_length"][row]), names[index]
        played = jax.tree.map(itemgetter(row), batch)
        before = itemgetter(slice(length))
        steps = named("action", jax.tree.map(before, played.action))
        if on_arc:
            steps = {k: x if x.dtype == bool else x.astype(np.int8) for k, x in steps.items()}
        else:
            seen = {"observations": played.observation, "action_masks": played.action_mask}
            steps |= transitions(seen, length)
        yield Episode(
            task=tasks.get(name) or Task(str(name), (), ()),
            pair=names[:index].count(name) if on_arc else -1,
            player=player,
            answer_shown=isinstance(env, ArcEnv) and env.channels.answer_grid,
            terminated=not batch.metrics["was_truncated"][row],
            steps=steps | named("rewards", before(played.reward)),
        )


def on_canvas(
    dataset: Dataset, tasks: Sequence[Task], canvas: int, channels: Sequence[str] = ()
) -> Dataset:
    """The episodes on these tasks' grids that fit the canvas, under these tasks' names.

    `channels` are those of the observations that a data set without settings holds.
    """
    matcher, kept = Matcher(tasks), []
    if dataset.settings is None:
        for episode in dataset.episodes:
            known = channels or ["grid", "target"][: 1 + episode.answer_shown]
            for task, _ in matcher.by_observation(episode, known)[:1]:
                kept.append(episode._replace(task=Task(task.name, (), ())))
        return Dataset(kept, None)
    fitting = {id(task) for task in dataset.tasks if _side(task) <= canvas}
    renamed: dict[tuple[int, str], Task] = {}
    for episode in dataset.episodes:
        for task, _ in matcher.by_task(episode)[:1]:
            if id(episode.task) in fitting and (fitted := _fitted(episode, canvas)):
                key, own = (id(episode.task), task.name), replace(episode.task, name=task.name)
                kept.append(fitted._replace(task=renamed.setdefault(key, own)))
    return Dataset(kept, dataset.settings.model_copy(update={"canvas": canvas}))


def pair_rows(dataset: Dataset, env: ArcEnv) -> tuple[PairTable, np.ndarray]:
    """A table of the data set's pairs, test pairs' outputs included, and each episode's row."""
    tasks = dataset.tasks
    places = [(id(task), i) for task in tasks for i in range(len(task.demonstrations))]
    places += [(id(t), len(t.demonstrations) + i) for t in tasks for i in range(len(t.tests))]
    rows = {place: row for row, place in enumerate(places)}
    table = build_table(env.layout, tasks, None, env.context_pairs)
    return table, np.array([rows[id(each.task), each.pair] for each in dataset.episodes], np.int32)


def with_observations(dataset: Dataset) -> Iterator[Episode]:
    """Its episodes one at a time, each step with its observations and action masks."""
    if dataset.settings is None:
        yield from dataset.episodes
        return
    config = ArcConfig.check(dataset.settings.model_dump() | {"scenario": {"name": "Custom"}})
    env, params = config.for_evaluation(dataset.tasks, dataset.settings.canvas)
    table, rows = pair_rows(dataset, env)
    params = params.replace(pairs=table)
    reset, step = jax.jit(partial(env.reset, jax.random.key(0))), jax.jit(env.step)
    for episode, row in zip(dataset.episodes, rows, strict=True):
        state, timestep = reset(params, row)
        timesteps = [timestep]
        for action in actions_of(episode):
            state, timestep = step(state, action, params)
            timesteps.append(timestep)
        seen = {
            f"{name}s": np.stack([getattr(timestep, name) for timestep in timesteps])
            for name in ("observation", "action_mask")
        }
        yield episode._replace(steps=episode.steps | transitions(seen, len(timesteps) - 1))


def actions_of(episode: Episode) -> Sequence[dict[str, Any]]:
    parts = episode.field("action")
    return [dict(zip(parts, each, strict=True)) for each in zip(*parts.values(), strict=True)]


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
