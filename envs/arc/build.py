"""Builds ARC environments and their parameters. configs/env/arc.yaml explains each key."""

import warnings
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import jax
import numpy as np
from pydantic import Field, NonNegativeFloat

from arcbase.envs.arc import custom
from arcbase.envs.arc.boards import layout_for
from arcbase.envs.arc.canvases import own_canvas
from arcbase.envs.arc.config import Actions, Augmentation, Channels, Generation, RewardConfig
from arcbase.envs.arc.environment import TASK_BASE, ArcEnv, ArcParams
from arcbase.envs.arc.operations import REARRANGEMENTS, Op
from arcbase.envs.arc.pair_table import build_table
from arcbase.envs.arc.rewards import RewardWeights, similarity_reward
from arcbase.envs.errors import InputError
from arcbase.envs.families import EnvSettings
from arcbase.envs.interface import StepLimit
from arcbase.envs.tasks.files import MAX_SIDE, Task, tasks_in_memory
from arcbase.envs.tasks.scenarios import (
    ENDLESS,
    MIN_CANVAS,
    Scenario,
    TaskName,
    find_task,
    largest_side,
    load_scenario,
)

type Built = tuple[ArcEnv, ArcParams]
type Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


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
    config = ArcConfig.parse(values | settings, reward or {}, per_task=False)
    found = tasks_in_memory(scenario) if isinstance(scenario, Mapping) else config.training_tasks()
    return config.for_training(found, config.canvas_for(found))


class ArcConfig(EnvSettings):
    name: Literal["arc"] = "arc"
    scenario: Scenario
    action: Actions
    observation_wrappers: Channels = Channels()
    context_pairs: Annotated[int, Field(ge=1, le=32)] = 5
    canvas: Side | None = None
    test_canvas: Side = MAX_SIDE
    max_episode_steps: StepLimit | None = None
    min_step_limit: StepLimit = 150
    start_grid: Literal["input", "empty", "random"] = "input"
    augmentation: Augmentation = Augmentation()
    task_weights: dict[TaskName, NonNegativeFloat] | None = None
    generator: Generation = Generation()
    _reward: RewardConfig = RewardConfig()
    _per_task: bool = False

    training_only = "augmentation", "start_grid", "task_weights", "generator"

    @classmethod
    def parse(cls, env: Mapping[str, Any], reward: Mapping[str, Any], per_task: bool) -> Self:
        config = cls.check(env, "env")
        config._reward, config._per_task = RewardConfig.check(reward, "reward"), per_task
        return config

    @property
    def endless(self) -> bool:
        return self.scenario.name in ENDLESS

    def training_tasks(self) -> Sequence[Task]:
        if not self.endless:
            return load_scenario(self.scenario)
        needs_fixed_set = {
            "env.scenario.path": self.scenario.path,
            "env.scenario.tasks": self.scenario.tasks,
            "env.task_weights": self.task_weights,
            "The task_index channels": self.observation_wrappers.task_index,
            "arch.policy_per_task": self._per_task,
        }
        for what in filter(needs_fixed_set.get, needs_fixed_set):
            raise InputError(
                f"{what} cannot be used with an endless scenario, where every episode is a new "
                "task. Choose a fixed set, such as env.scenario.name=Generated-new_instances."
            )
        return []

    def scenario_to_score(self) -> Scenario:
        if self.endless:
            return Scenario(name=ENDLESS[self.scenario.name].evaluated_on)
        return self.scenario

    def trains_on(self, scenario: Scenario) -> bool:
        return scenario == self.scenario and not self.endless

    @property
    def answer_side(self) -> int | None:
        return None if self.observation_wrappers.answer_grid else self.canvas or self.test_canvas

    def canvas_for(
        self, tasks: Sequence[Task], answered: Sequence[Scenario] = (), saved: int | None = None
    ) -> int:
        needs = [(task.side, f"the task {task.name}") for task in tasks]
        side, name = max(needs + [(MIN_CANVAS, self.scenario.name)] * self.endless)
        if self.canvas is not None and self.canvas < side:
            raise InputError(f"A canvas of {self.canvas} is too small: {name} needs {side}.")
        usual = own_canvas(side) if self._per_task else side
        return self.canvas or (max(side, saved) if saved else max(usual, self._room_for(answered)))

    def _room_for(self, answered: Sequence[Scenario]) -> int:
        """It follows from the scenarios' formats, and never from their test outputs."""
        return min(self.answer_side or 1, max(map(largest_side, answered), default=1))

    def for_training(self, tasks: Sequence[Task], canvas: int) -> Built:
        if self.endless:
            return self._checked(*self._endless(canvas))
        # A policy per task counts on seeing few different inputs.
        context = self.augmentation.context and not self._per_task
        augmentation = self.augmentation.model_copy(update={"context": context})
        own = {"start_grid": self.start_grid, "augmentation": augmentation}
        return self._checked(*self._built(tasks, canvas, self._task_weights(tasks), **own))

    def for_evaluation(self, tasks: Sequence[Task], canvas: int) -> Built:
        return self._checked(*self._built(tasks, canvas))

    def for_answering(self, task: Task, canvas: int, all_pairs: bool, place: int) -> Built:
        slots = self.context_pairs
        while all_pairs and slots < len(task.demonstrations):
            slots *= 2
        env, params = self._built([task], canvas, context_pairs=slots)
        return env, params.replace(pairs=params.pairs.replace(task=params.pairs.task + place))

    def spec_fields(
        self, env: ArcEnv, own_size: bool, answered: Sequence[Scenario]
    ) -> dict[str, Any]:
        augmented = self.augmentation.symmetries or self.augmentation.colours
        counts = (len(pairs) for task in env.tasks for pairs in (task.demonstrations, task.tests))
        test_canvas = max(env.layout.n, self._room_for(answered))
        return {
            "num_task_vectors": len(env.tasks) if env.channels.task_index else None,
            "max_inputs": max(counts) if self._per_task and not augmented else None,
            "test_canvas": test_canvas if self._per_task and own_size else None,
        }

    def unmet(self) -> dict[str, str]:
        allowed, channels = {*self.action.operations}, self.observation_wrappers
        needs = [
            ("env.task_weights", "one policy for all tasks", not self._per_task),
            ("env.augmentation.context", "one policy for all tasks", not self._per_task),
            ("env.augmentation.context", "the contextual channels", channels.contextual),
            ("env.context_pairs", "the contextual channels", channels.contextual),
            ("env.test_canvas", "env.canvas=null", not self.canvas),
            ("env.test_canvas", "the answer hidden", not channels.answer_grid),
            ("env.min_step_limit", "no env.max_episode_steps", not self.max_episode_steps),
            ("env.augmentation", "a fixed set of tasks", not self.endless),
            ("env.generator", "Generated-level1, -level2 or -level3", self.endless),
            ("env.observation_wrappers.clipboard", "copy or cut", allowed & {Op.COPY, Op.CUT}),
            *(
                (f"reward.{key}", "submit", Op.SUBMIT in allowed or self._reward.function)
                for key in ("success_bonus", "unsolved_submission_penalty")
            ),
        ]
        return {key: need for key, need, met in needs if not met}

    def check_new_run(self) -> None:
        """Warns of chosen operations that cannot act, and refuses if no other changes the grid."""
        allowed = {*self.action.operations}
        idle = {*REARRANGEMENTS} if self.action.mode == "point" else set()
        idle |= set() if allowed & {Op.COPY, Op.CUT} else {Op.PASTE}
        names = ", ".join(self.action.names[operation] for operation in sorted(idle & allowed))
        if names and len(allowed) < len(self.action.names):
            problem = (
                f"In env.action.operations, {names} can never act: paste needs copy or cut, and "
                "moves, turns and flips need env.action.mode=bbox or mask."
            )
            if allowed - idle <= {Op.SUBMIT, Op.COPY, Op.COPY_INPUT}:
                raise InputError(f"{problem} No other operation can change the grid.")
            warnings.warn(problem, stacklevel=1)

    def _built(
        self, tasks: Sequence[Task], canvas: int, weights: Any = None, **changes: Any
    ) -> Built:
        if self.observation_wrappers.task_index and len(tasks) > TASK_BASE**2:
            raise InputError(f"The task_index channels tell at most {TASK_BASE**2:,} tasks apart.")
        blind = tuple(task.without_test_outputs() for task in tasks)
        env = ArcEnv(**self._fields(canvas) | changes, tasks=blind)
        pairs = build_table(env.layout, blind, weights, env.context_pairs)
        return env, ArcParams(pairs, self._reward_weights())

    def _endless(self, canvas: int) -> Built:
        fields = self._fields(canvas) | {"start_grid": self.start_grid, "tasks": ()}
        module = import_module("arcbase.envs.generated.endless")  # an optional folder
        env = module.endless_env(ENDLESS[self.scenario.name].level, self.generator, **fields)
        return env, env.first_params(self._reward_weights())

    def _fields(self, canvas: int) -> dict[str, Any]:
        enough = max(self.min_step_limit, canvas**2 + 2)  # to resize, fill every cell, and submit
        return {
            "layout": layout_for(canvas),
            "actions": self.action,
            "channels": self.observation_wrappers,
            "max_episode_steps": self.max_episode_steps or enough,
            "start_grid": "input",
            "augmentation": Augmentation(),
            "reward_function": self._reward.function or similarity_reward,
            "context_pairs": self.context_pairs,
        }

    def _reward_weights(self) -> RewardWeights:
        weights = [np.float32(getattr(self._reward, name)) for name in RewardWeights._fields]
        return RewardWeights(*jax.device_put(weights))

    def _task_weights(self, tasks: Sequence[Task]) -> np.ndarray | None:
        mixed = getattr(tasks, "weights", ())
        if not (self.task_weights or mixed):
            return None
        weights = np.ones(len(tasks))
        for name, weight in (self.task_weights or {}).items():
            weights[find_task(tasks, name, self.scenario.name)] = weight
        weights *= mixed or 1
        if not weights.any():
            raise InputError("env.task_weights gives every task the weight 0.")
        return None if self._per_task else weights

    @staticmethod
    def _checked(env: ArcEnv, params: ArcParams) -> Built:
        """Traces the user's own functions."""
        for path in env.actions.custom or ():
            custom.check("env.action.custom", path, env.layout.n, bool)
        for path in env.channels.custom or ():
            custom.check("env.observation_wrappers.custom", path, env.layout.n, np.int8)
        if env.reward_function is not similarity_reward:
            _check_reward_function(env, params)
        return env, params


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
