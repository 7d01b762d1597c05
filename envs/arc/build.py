"""Builds ARC environments and their parameters from settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from arcbase.envs.arc import custom
from arcbase.envs.arc.boards import layout_for
from arcbase.envs.arc.config import ArcConfig, Augmentation, RewardConfig
from arcbase.envs.arc.environment import TASK_BASE, ArcEnv, ArcParams
from arcbase.envs.arc.pair_table import build_table
from arcbase.envs.arc.rewards import RewardWeights, similarity_reward
from arcbase.envs.errors import InputError
from arcbase.envs.generated.endless import EndlessEnv
from arcbase.envs.generated.generator import make_generator
from arcbase.envs.tasks.files import Task, tasks_in_memory
from arcbase.envs.tasks.scenarios import (
    ENDLESS,
    MIN_CANVAS,
    Scenario,
    find_task,
    largest_side,
    load_scenario,
)

type Built = tuple[ArcEnv, ArcParams]


class Scenarios(NamedTuple):
    """A run's tasks, with the test outputs that no environment gets."""

    training: Sequence[Task] = ()  # none for an endless scenario
    evaluation: Sequence[Task] = ()


def make(
    scenario: str | Mapping[str, Any],
    *,
    path: str | Path | None = None,
    tasks: Sequence[str] | None = None,
    mode: str = "mask",
    operations: Sequence[int | str] = ("all",),
    channels: Sequence[str] = (),
    reward: Mapping[str, Any] | None = None,
    custom_operations: Sequence[str] | None = None,
    custom_channels: Sequence[str] | None = None,
    **settings: Any,
) -> Built:
    """The bare environment of a scenario, and its parameters.

    `scenario` is a name, or tasks in ARC's JSON form by their names.
    `channels` names the observation switches to turn on, `reward` takes the keys of the `reward`
    config, and `settings` the other keys of `env`, such as `canvas` and `max_episode_steps`.
    """
    name = "Custom" if isinstance(scenario, Mapping) else scenario
    values = {
        "scenario": {"name": name, "path": path and str(path), "tasks": tasks},
        "action": {"mode": mode, "operations": operations, "custom": custom_operations},
        "observation_wrappers": dict.fromkeys(channels, True) | {"custom": custom_channels},
    }
    config = ArcConfig.check(values | settings, "env")
    rewards = RewardConfig.check(reward or {}, "reward")
    if isinstance(scenario, Mapping):
        return build(config, rewards, tasks_in_memory(scenario))
    return build(config, rewards, _training_tasks(config.scenario))


def read_scenarios(config: Mapping[str, Any]) -> Scenarios:
    own, other = ArcConfig.check(config["env"], "env").scenario, evaluation_scenario(config)
    tasks = _training_tasks(own)
    return Scenarios(tasks, tasks if other == own else load_scenario(other))


def from_config(config: Mapping[str, Any]) -> tuple[Built, Built]:
    """The training and evaluation environments of a run's config, on one canvas.

    A caller that has read the tasks already adds them to the config, as `scenarios`.
    """
    settings = ArcConfig.check(config["env"], "env")
    rewards = RewardConfig.check(config.get("reward", {}), "reward")
    tasks, evaluated = config.get("scenarios") or read_scenarios(config)
    canvas = _canvas(settings, [*tasks, *evaluated])
    settings = settings.model_copy(update={"canvas": canvas})
    if config.get("arch", {}).get("policy_per_task"):  # It counts on seeing few different inputs.
        in_order = settings.augmentation.model_copy(update={"context": False})
        settings = settings.model_copy(update={"augmentation": in_order})
    return build(settings, rewards, tasks), for_evaluation(config, evaluated, canvas=canvas)


def for_evaluation(config: Mapping[str, Any], tasks: Sequence[Task], **changes: int) -> Built:
    """It plays each pair as it is. `changes` are keys of `env`."""
    plain = {"start_grid": "input", "augmentation": Augmentation(), "task_weights": None}
    settings = ArcConfig.check(config["env"], "env").model_copy(update=plain | changes)
    return _from_tasks(settings, RewardConfig.check(config.get("reward", {}), "reward"), tasks)


def side_of_answers(config: Mapping[str, Any], scored: Sequence[Any]) -> int | None:
    """The largest answer to leave room for, in the scenarios given. None leaves it to the canvas.

    It follows from their formats: demonstrations do not bound an answer, and test outputs may not.
    """
    settings = ArcConfig.check(config["env"], "env")
    if settings.observation_wrappers.answer_grid or settings.canvas or not settings.test_canvas:
        return None
    names = (each if isinstance(each, str) else dict(each)["name"] for each in scored)
    return min(settings.test_canvas, max(largest_side(Scenario(name=name)) for name in names))


def evaluation_scenario(config: Mapping[str, Any]) -> Scenario:
    other = config.get("evaluation", {}).get("scenario")
    if other is None:
        own = Scenario.check(config["env"]["scenario"], "env.scenario")
        return Scenario(name=ENDLESS[own.name].evaluated_on) if own.name in ENDLESS else own
    return Scenario.check(
        other if isinstance(other, Mapping) else {"name": other}, "evaluation.scenario"
    )


def build(config: ArcConfig, rewards: RewardConfig, tasks: Sequence[Task]) -> Built:
    if config.scenario.name not in ENDLESS:
        return _from_tasks(config, rewards, tasks)
    if config.task_weights:
        raise InputError(needs_fixed_set("env.task_weights"))
    if config.observation_wrappers.task_index:
        raise InputError(needs_fixed_set("The task_index channels"))
    level = ENDLESS[config.scenario.name].level
    generator = make_generator(level, config.generator.primitives, _canvas(config, ()))
    fields = _fields(config, rewards, generator.canvas, ())
    fields["augmentation"] = Augmentation()
    env = EndlessEnv(**fields, generator=generator, num_tasks=config.generator.num_tasks)
    return _checked(env, env.first_params(_reward_weights(rewards)))


def needs_fixed_set(what: str) -> str:
    return (
        f"{what} cannot be used with an endless scenario, where every episode is a new task. "
        "Choose a fixed set, such as env.scenario.name=Generated-new_instances."
    )


def _training_tasks(scenario: Scenario) -> list[Task]:
    if scenario.name not in ENDLESS:
        return load_scenario(scenario)
    if scenario.path or scenario.tasks:
        raise InputError(needs_fixed_set(f"env.scenario.{'path' if scenario.path else 'tasks'}"))
    return []


def _from_tasks(config: ArcConfig, rewards: RewardConfig, tasks: Sequence[Task]) -> Built:
    if config.observation_wrappers.task_index and len(tasks) > TASK_BASE**2:
        raise InputError(f"The task_index channels tell at most {TASK_BASE**2:,} tasks apart.")
    weights, tasks = _task_weights(config, tasks), [task.without_test_outputs() for task in tasks]
    env = ArcEnv(**_fields(config, rewards, _canvas(config, tasks), tasks))
    pairs = build_table(env.layout, tasks, weights, config.context_pairs)
    return _checked(env, ArcParams(pairs, _reward_weights(rewards)))


def _fields(
    config: ArcConfig, rewards: RewardConfig, canvas: int, tasks: Sequence[Task]
) -> dict[str, Any]:
    enough = max(config.min_step_limit, canvas**2 + 2)  # to resize, fill every cell, and submit
    return {
        "layout": layout_for(canvas),
        "actions": config.action,
        "channels": config.observation_wrappers,
        "max_episode_steps": config.max_episode_steps or enough,
        "start_grid": config.start_grid,
        "augmentation": config.augmentation,
        "reward_function": rewards.function or similarity_reward,
        "tasks": tuple(tasks),
        "context_pairs": config.context_pairs,
    }


def _reward_weights(rewards: RewardConfig) -> RewardWeights:
    weights = [np.float32(getattr(rewards, name)) for name in RewardWeights._fields]
    return RewardWeights(*jax.device_put(weights))


def _checked(env: ArcEnv, params: ArcParams) -> Built:
    for path in env.actions.custom or ():
        custom.check("env.action.custom", path, env.layout.n, bool)
    for path in env.channels.custom or ():
        custom.check("env.observation_wrappers.custom", path, env.layout.n, np.int8)
    if env.reward_function is not similarity_reward:
        _check_reward_function(env, params)
    return env, params


def _canvas(config: ArcConfig, tasks: Sequence[Task]) -> int:
    needs = [(task.side, f"the task {task.name}") for task in tasks]
    side, name = max(
        needs + [(MIN_CANVAS, config.scenario.name)] * (config.scenario.name in ENDLESS)
    )
    if config.canvas is not None and config.canvas < side:
        raise InputError(f"A canvas of {config.canvas} is too small: {name} needs {side}.")
    return config.canvas or side


def _task_weights(config: ArcConfig, tasks: Sequence[Task]) -> np.ndarray | None:
    mixed = getattr(tasks, "weights", ())
    if not (config.task_weights or mixed):
        return None
    weights = np.ones(len(tasks))
    for name, weight in (config.task_weights or {}).items():
        weights[find_task(tasks, name, config.scenario.name)] = weight
    weights *= mixed or 1
    if not weights.any():
        raise InputError("env.task_weights gives every task the weight 0.")
    return weights


def _check_reward_function(env: ArcEnv, params: ArcParams) -> None:
    def first_reward() -> jax.Array:
        key = jax.random.key(0)
        action = env.action_space(params).sample(key)
        return env.step(env.reset(key, params)[0], action, params)[1].reward

    try:
        shape = jax.eval_shape(first_reward).shape
    except TypeError as error:
        raise InputError(f"reward.function(outcome, weights) cannot be traced: {error}") from error
    if shape != ():
        raise InputError(f"reward.function must return one number, not an array of shape {shape}.")
