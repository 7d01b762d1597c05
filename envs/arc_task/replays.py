"""Runs a program of `env=arc_task` again, to draw it."""

from collections.abc import Sequence

import jax
import numpy as np
from jax import Array

from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.operations import Operations
from arcbase.envs.arc_task.scene import Scene, first_scenes
from arcbase.envs.jit import jit
from arcbase.envs.tasks.files import Task, padded
from arcbase.envs.tasks.replays import ProgramReplay


def replay_of(
    operations: Operations, task: Task, actions: Sequence[str], canvas: int, slots: int, steps: int
) -> ProgramReplay:
    """`actions` are in words. The task has its test outputs, if they are known.

    It is padded to `slots` pairs and `steps` actions, so that tasks share a compiled program.
    """
    pairs, numbers = task.demonstrations + task.tests, [*map(operations.names.index, actions)]
    spare = [None] * (slots - len(pairs))
    inputs = np.array([padded(x, canvas) for x in (*(pair.input for pair in pairs), *spare)])
    program = np.pad(np.array(numbers, np.int32), (1, steps - len(numbers)))
    frames = jax.device_get(_frames(operations, inputs, len(task.demonstrations), program))
    grids, layers = (x[: 1 + len(numbers), : len(pairs)].swapaxes(0, 1) for x in frames)
    return ProgramReplay.of(task, actions, grids, layers, "operations")


@jit(static="operations", level=0)
def _frames(operations: Operations, inputs: Array, number: int, program: Array) -> list[Array]:
    """The grids and the layers after each action. Action 0 changes nothing."""

    def step(scenes: Scene, action: Array) -> tuple[Scene, list[Array]]:
        scenes, _ = operations.apply(scenes, action)
        return scenes, [jax.vmap(images.unpack)(x) for x in scenes[:2]]

    return jax.lax.scan(step, first_scenes(jax.vmap(images.pack)(inputs), number), program)[1]
