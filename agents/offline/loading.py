"""Reads an offline agent's data set, checks it against the run, and makes it the agent's source."""

import hashlib
import sys
import warnings
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import jax
import numpy as np

from arcbase.agents.interface import Spec
from arcbase.agents.offline.recorded import Origin, Recorded, RecordedActions, RecordedSteps
from arcbase.agents.sources import Transition
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.datasets.episodes import (
    Dataset,
    Episode,
    checked_actions,
    explained_damage,
    operations_of,
    read_dataset,
    to_arrays,
)
from arcbase.envs.datasets.matching import demonstrations_shown, on_canvas, pairs_painted
from arcbase.envs.datasets.playback import pair_rows
from arcbase.envs.errors import InputError
from arcbase.envs.formats import format_3_operations
from arcbase.envs.interface import Environment
from arcbase.envs.tasks.attempts import TaskEnvironment
from arcbase.envs.tasks.files import Task, valid_text


def load(
    path: str, spec: Spec, num_steps: int, env: Environment, tasks: Sequence[Task]
) -> Recorded:
    """A batch has `num_steps` for each environment. `tasks` are those of the bare `env`."""
    dataset = whole = read_dataset(path)
    if whole.settings and not isinstance(env, ArcEnv):
        raise InputError(f"{path} holds episodes of env=arc, and this run is on another.")
    if whole.settings is None:
        _check_operations(whole.operations, operations_of(env), path)
        _check_shapes(whole.episodes[0], spec, path, isinstance(env, TaskEnvironment))
    if isinstance(env, ArcEnv):
        dataset = on_canvas(whole, tasks, env.layout.n, env.channel_names())
        _check_on_arc(dataset, env, path)
        taught = pairs_painted(dataset, tasks, env.channel_names())
    else:
        taught = demonstrations_shown(dataset) if isinstance(env, TaskEnvironment) else []
    print(
        f"Learning from {len(dataset.episodes):,} of the data set's {len(whole.episodes):,} "
        f"episodes, with {dataset.num_steps:,} steps.",
        file=sys.stderr,
    )

    arrays, shape = to_arrays(dataset), (num_steps, spec.num_envs)
    steps = {name: arrays[name] for name in dataset.episodes[0].steps}
    joined = dataset.episodes[0]._replace(steps=steps)
    last = arrays["terminated"] | arrays["truncated"]
    learned = [arrays[name] for name in (*sorted(steps), "terminated", "episode_pair", "tasks")]
    origin = Origin(_digest("".join(_digest(x.tobytes()) for x in learned).encode()), taught)
    if not (isinstance(env, ArcEnv) and dataset.settings):
        with explained_damage(f"the data set {path}"):
            checked_actions(steps, spec.action_space)
        stored = _transitions(joined, arrays["terminated"], last, spec)
        return jax.device_put(RecordedSteps(shape, origin, stored))
    starts = arrays["episode_length"].cumsum(dtype=np.int32) - arrays["episode_length"]
    pairs, rows = pair_rows(dataset, env)
    if env.channels.task_index:  # They show a task's place in the scenario, not in the data.
        places = {task.name: place for place, task in enumerate(env.tasks)}
        own = np.array([places[task.name] for task in dataset.tasks], np.int32)
        pairs = pairs.replace(task=own[pairs.task])
    actions = joined.field("action")
    return jax.device_put(RecordedActions(shape, origin, pairs, rows, starts, actions, last))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _check_operations(there: Sequence[str] | None, here: Sequence[str] | None, path: str) -> None:
    """An action is a place in the list of operations, so both lists must be the same."""
    if here and not there:
        # Such a file has whole groups, each in its order of that time.
        groups = {name: tuple(own) for own in format_3_operations().values() for name in own}
        here = [name for name in here if name in groups]
        there = [name for own in dict.fromkeys(map(groups.__getitem__, here)) for name in own]
        warnings.warn(
            f"{path} does not name its operations. It is taken to have the groups of "
            "env.operations, in that order.",
            stacklevel=1,
        )
    for recorded, ours in zip_longest(there or (), here or (), fillvalue="none"):
        if recorded != ours:
            raise InputError(
                f"{path} has other operations than this run: '{recorded}' there, where it has "
                f"'{ours}'. Give the env.operations that recorded it."
            )


def _check_on_arc(dataset: Dataset, env: ArcEnv, path: str) -> None:
    if env.augmentation.symmetries or env.augmentation.colours or env.start_grid != "input":
        raise InputError(
            "Recorded actions suit a pair only as it is, so an offline agent takes neither "
            "env.start_grid nor env.augmentation's symmetries and colours."
        )
    if env.channels.task_index and env.channels.contextual and env.augmentation.context:
        raise InputError("With task_index, an offline agent needs env.augmentation.context=false.")
    if not dataset.episodes:
        raise InputError(
            f"No episode of {path} is on the grids of a task of env.scenario, and fits its canvas. "
            f"`pixi run dataset show {path}` says what it holds."
        )
    if dataset.settings and (mode := dataset.settings.action.mode) != env.actions.mode:
        raise InputError(f"The actions of {path} need env.action.mode={mode}.")
    if dataset.settings and (own := dataset.settings.action.custom) and own != env.actions.custom:
        raise InputError(
            f"The actions of {path} need env.action.custom=[{valid_text(','.join(own))}]."
        )
    used = {int(i) for each in dataset.episodes for i in each.steps.get("action_operation", ())}
    if extra := sorted(used - {*env.actions.operations}):
        names = ", ".join(str(dict(enumerate(env.actions.names)).get(i, i)) for i in extra[:5])
        raise InputError(f"{path} uses operations that env.action.operations lacks: {names}.")


def _examples(spec: Spec) -> dict[str, Any]:
    space = spec.action_space
    return {
        "observations": spec.observation_space.zeros(),
        "action": jax.eval_shape(space.sample, jax.random.key(0)),
        "action_masks": space.open_mask(),
    }


def _transitions(
    steps: Episode, terminated: np.ndarray, last: np.ndarray, spec: Spec
) -> Transition:
    reward, examples = steps.field("rewards").astype(np.float32), _examples(spec)

    def typed(name: str) -> Any:
        like = examples[name.removeprefix("next_")]
        return jax.tree.map(lambda x, like: x.astype(like.dtype), steps.field(name), like)

    parts: Any = (
        *(typed("observations"), steps.field("action_masks"), typed("action")),
        *(reward, 1 - terminated.astype(np.float32), last),
        *(typed("next_observations"), steps.field("next_action_masks")),
    )
    return Transition(*parts).replace(cell_reward=reward)


def _check_shapes(episode: Episode, spec: Spec, path: str, whole_tasks: bool) -> None:
    for name, example in _examples(spec).items():
        there = jax.tree.map(lambda x: x.shape[1:], episode.field(name))
        here = jax.tree.map(lambda x: x.shape, example)
        # A network for whole tasks takes any number and size of grids.
        if whole_tasks and isinstance(there, dict) and "grids" in there and "grids" in here:
            here["grids"] = there["grids"][:3] + here["grids"][3:]
        if there not in (None, here):
            raise InputError(
                f"A step's {name} have the shape {there} in {path}, and {here} in this run. "
                "Give the settings of env that recorded it."
            )
