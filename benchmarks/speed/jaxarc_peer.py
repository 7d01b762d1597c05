"""Builds JaxARC 1.0.3 on our tasks, without its downloader. Needs the `peers` environment."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxarc import configs, wrappers
from jaxarc.envs.environment import Environment
from jaxarc.types import JaxArcTask
from jaxarc.utils.buffer import stack_task_list

from arcbase.envs.arc.config import RewardConfig
from arcbase.envs.tasks.files import Task, padded

_NAMES = {"column": "col", "row1": "r1", "column1": "c1", "row2": "r2", "column2": "c2"}


def make_jaxarc(tasks: Sequence[Task], canvas: int, max_episode_steps: int = 150) -> Any:
    """With our default reward, and starting from demonstration inputs only."""
    slots = max(len(task.demonstrations) for task in tasks)

    def stacked(grids: Sequence[Any], count: int) -> tuple[Any, Any]:
        cells = np.array([padded(x, canvas) for x in [*grids, *[None] * count][:count]], np.int32)
        return jnp.asarray(cells), jnp.asarray(cells >= 0)

    def convert(index: int, task: Task) -> JaxArcTask:
        inputs, outputs = zip(*task.demonstrations, strict=True)
        tests = (*stacked(inputs, 1), *stacked(outputs, 1))  # It needs one, and never plays it.
        demonstrations = (*stacked(inputs, slots), *stacked(outputs, slots), len(inputs))
        return JaxArcTask(*demonstrations, *tests, 1, jnp.int32(index))

    config = configs.JaxArcConfig(
        environment=configs.EnvironmentConfig(max_episode_steps=max_episode_steps),
        dataset=configs.DatasetConfig(
            max_grid_height=canvas, max_grid_width=canvas, max_train_pairs=slots, max_test_pairs=1
        ),
        reward=configs.RewardConfig(**RewardConfig().model_dump(exclude={"function"})),
        grid_initialization=configs.GridInitializationConfig(
            demo_weight=1.0, permutation_weight=0.0, empty_weight=0.0, random_weight=0.0
        ),
    )
    return Environment(config, stack_task_list([convert(*item) for item in enumerate(tasks)]))


def wrapped(env: Any, mode: str, full_observation: bool) -> Any:
    if mode != "mask":
        env = {"point": wrappers.PointActionWrapper, "bbox": wrappers.BboxActionWrapper}[mode](env)
    if full_observation:
        env = wrappers.InputGridObservationWrapper(wrappers.AnswerObservationWrapper(env))
        env = wrappers.ContextualObservationWrapper(env, num_context_pairs=5)
    return env


def renamed(action: dict[str, Any]) -> dict[str, Any]:
    return {_NAMES.get(name, name): part for name, part in action.items()}
