"""The model round a painter: it reads the input, never the working grid, and paints its picture."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.distributions import RULED_OUT, Choices
from arcbase.agents.interface import Spec
from arcbase.agents.painters.features import find_clues
from arcbase.agents.painters.pictures import Picture, painting_choices
from arcbase.envs.arc.environment import TASK_BASE

_TASK_WIDTH = 32


class PaintingModel(nn.Module):
    torso: nn.Module
    spec: Spec
    sharpness: float = 1.0  # multiplies the scores, which lie between -1 and 1

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Choices, Array]:
        picture, value = self.picture_and_value(observation)
        choices = painting_choices(
            self.spec.action_space, picture, observation[..., 0], action_mask
        )
        table = jnp.maximum(self.sharpness * choices.table, RULED_OUT)
        return choices.replace(table=table), value

    @nn.compact
    def picture_and_value(self, observation: Array) -> tuple[Picture, Array]:
        channels, which = _distinct(observation[..., 1:], self.spec.max_inputs)
        task = None
        if self.spec.num_task_vectors:
            channels, digits = channels[..., :-2], channels[:, 0, 0, -2:].astype(int)
            vectors = nn.Embed(self.spec.num_task_vectors, _TASK_WIDTH, name="tasks")
            task = vectors(digits[:, 0] * TASK_BASE + digits[:, 1])
        clues = find_clues(channels)._replace(task=task)

        # Each axis weighs the ways to find its length, which start with "as in the input" ahead.
        count, n = clues.sizes.shape[-1], channels.shape[1]
        ways = 3 * self.param("size", nn.initializers.zeros, (2, count)) + 4.0 * np.eye(1, count)
        if task is not None:
            ways = ways + nn.Dense(2 * count, name="task_size")(task).reshape(-1, 2, count)
        offers = clues.sizes[..., None] == np.arange(1, n + 1)
        size = jnp.log((nn.softmax(ways)[..., None] * offers).sum(-2) + 1e-6)

        picture = Picture(nn.log_softmax(self.torso(clues)), size)
        value = self.param("value", nn.initializers.zeros, ())
        return jax.tree.map(lambda x: x[which], picture), jnp.full(len(observation), value)


def _distinct(inputs: Array, most: int | None) -> tuple[Array, Any]:
    """The different inputs, and where each row's is. A task has few, so this spares most work."""
    if most is None or len(inputs) <= most:
        return inputs, slice(None)
    flat = inputs.reshape(len(inputs), -1)

    def find_next(which: Array, number: Array) -> tuple[Array, Array]:
        row = which.argmin()
        return jnp.where((which < 0) & (flat == flat[row]).all(-1), number, which), row

    which, rows = jax.lax.scan(find_next, jnp.full(len(flat), -1), jnp.arange(most))
    return inputs[rows], which
