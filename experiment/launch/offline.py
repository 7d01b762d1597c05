"""Reads an offline agent's data set, checks it against the run, and makes it the agent's source."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from arcbase.agents.interface import Spec
from arcbase.agents.offline.learner import OfflineLearner
from arcbase.agents.offline.recorded import RecordedActions, RecordedSteps
from arcbase.agents.sources import Transition
from arcbase.envs import InputError
from arcbase.envs.arc.environment import ArcEnv
from arcbase.experiment.answering.contamination import digest
from arcbase.experiment.evaluation.playback import on_canvas, pair_rows
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.loggers import console
from arcbase.experiment.storage.datasets import (
    Dataset,
    Episode,
    checked_actions,
    explained_damage,
    read_dataset,
    to_arrays,
)


def with_dataset(setup: Setup) -> Setup:
    agent, env = setup.parts.agent, setup.parts.env.unwrapped
    if not isinstance(agent, OfflineLearner):
        return setup
    if agent.dataset is None:
        raise InputError(
            "An offline agent needs agent.dataset=FILE. `pixi run evaluate RUN --dataset FILE` "
            "and `pixi run dataset` write one."
        )
    if setup.parts.num_policies:
        raise InputError("An offline agent learns one policy. Set arch.policy_per_task=false.")
    dataset = whole = read_dataset(agent.dataset)
    if whole.settings is None:
        _check_shapes(whole.episodes[0], agent.spec, agent.dataset)
    if isinstance(env, ArcEnv):
        dataset = on_canvas(whole, setup.scenarios.training, env.layout.n, env.channel_names())
        _check_on_arc(dataset, env, agent.dataset)
    elif whole.settings:
        raise InputError(f"{agent.dataset} holds ARC episodes, and this run is not on ARC.")
    console.say(
        f"Learning from {len(dataset.episodes):,} of the data set's {len(whole.episodes):,} "
        f"episodes, with {dataset.num_steps:,} steps.",
        stderr=True,
    )

    arrays, shape = to_arrays(dataset), (agent.rollout_steps, agent.spec.num_envs)
    steps = {name: arrays[name] for name in dataset.episodes[0].steps}
    joined = dataset.episodes[0]._replace(steps=steps)
    last = arrays["terminated"] | arrays["truncated"]
    source: Any
    if isinstance(env, ArcEnv) and dataset.settings:
        starts = arrays["episode_length"].cumsum(dtype=np.int32) - arrays["episode_length"]
        pairs, rows = pair_rows(dataset, env)
        if env.channels.task_index:  # They show a task's place in the scenario, not in the data.
            places = {task.name: place for place, task in enumerate(env.tasks)}
            own = np.array([places[task.name] for task in dataset.tasks], np.int32)
            pairs = pairs.replace(task=own[pairs.task])
        source = RecordedActions(shape, pairs, rows, starts, joined.field("action"), last)
    else:
        with explained_damage(f"the data set {agent.dataset}"):
            checked_actions(steps, agent.spec.action_space)
        source = RecordedSteps(shape, _transitions(joined, arrays["terminated"], last, agent.spec))
    learned = [arrays[name] for name in (*sorted(steps), "terminated", "episode_pair", "tasks")]
    return replace(
        setup,
        parts=setup.parts.replace(agent=agent.replace(recorded=jax.device_put(source))),
        dataset=dataset,
        dataset_hash=digest("".join(digest(x.tobytes()) for x in learned).encode()),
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
        raise InputError(f"The actions of {path} need env.action.custom=[{','.join(own)}].")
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


def _check_shapes(episode: Episode, spec: Spec, path: str) -> None:
    for name, example in _examples(spec).items():
        there = jax.tree.map(lambda x: x.shape[1:], episode.field(name))
        if there not in (None, here := jax.tree.map(lambda x: x.shape, example)):
            raise InputError(
                f"A step's {name} have the shape {there} in {path}, and {here} in this run. "
                "Give the settings of env that recorded it."
            )
