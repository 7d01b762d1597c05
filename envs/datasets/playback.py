"""From an evaluation's episodes to a data set, and from a data set back to whole steps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import jax
import numpy as np

from arcbase.envs.arc.build import ArcConfig
from arcbase.envs.arc.environment import SPACES, ArcEnv
from arcbase.envs.arc.pair_table import PairTable, build_table
from arcbase.envs.arc.replays import each_action, replay_of
from arcbase.envs.datasets.episodes import Dataset, Episode, named, transitions
from arcbase.envs.interface import Environment
from arcbase.envs.tasks.attempts import TaskEnvironment
from arcbase.envs.tasks.files import Task
from arcbase.envs.tasks.replays import Replay


def recorded(env: Environment, batch: Any, player: str, whole: bool = False) -> Iterator[Episode]:
    """From an evaluation's `Episodes`. With `whole` they keep their observations, even on ARC."""
    bare, names = env.unwrapped, env.episode_names()
    tasks = {task.name: task for task in bare.tasks} if isinstance(bare, TaskEnvironment) else {}
    for row, index in enumerate(batch.episode_index):
        length, name = int(batch.metrics["episode_length"][row]), names[index]
        played = jax.tree.map(itemgetter(row), batch)
        before = itemgetter(slice(length))
        steps = named("action", jax.tree.map(before, played.action))
        if bare.replayable and not whole:
            steps = {k: x if x.dtype == bool else x.astype(np.int8) for k, x in steps.items()}
        else:
            seen = {"observations": played.observation, "action_masks": played.action_mask}
            steps |= transitions(seen, length)
        yield Episode(
            task=tasks.get(name) or Task(str(name), (), ()),
            pair=names[:index].count(name) if bare.replayable else -1,
            player=player,
            answer_shown=isinstance(bare, ArcEnv) and bare.channels.answer_grid,
            terminated=not batch.metrics["was_truncated"][row],
            steps=steps | named("rewards", before(played.reward)),
            solved=int(played.metrics.get("correct", played.metrics.get("solved", -1))),
        )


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
        for action in each_action(episode.field("action")):
            state, timestep = step(state, action, params)
            timesteps.append(timestep)
        seen = {
            f"{name}s": np.stack([getattr(timestep, name) for timestep in timesteps])
            for name in ("observation", "action_mask")
        }
        yield episode._replace(steps=episode.steps | transitions(seen, len(timesteps) - 1))


def recorded_replays(dataset: Dataset) -> Iterator[Replay]:
    """Each on the smallest canvas that holds it."""
    assert dataset.settings is not None
    actions = dataset.settings.action
    ids = tuple(range(len(actions.names)))
    space = SPACES[actions.mode](dataset.settings.canvas, ids, actions.names)
    for episode in with_observations(dataset):
        task, pair, player, answer_shown, _, steps, _ = episode
        grids = np.concatenate([steps["observations"], steps["next_observations"][-1:]])[..., 0]
        taken = each_action(episode.field("action"))
        replay = replay_of(task, pair, answer_shown, space, taken, steps["rewards"], grids)
        yield replace(replay.cropped(), title=f"{replay.title}, {player}")
