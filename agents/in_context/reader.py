"""The network that predicts an output from an input and the demonstrations of its task."""

from itertools import product
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.painting import Prediction
from arcbase.agents.in_context.cell_encoder import CellEncoder
from arcbase.agents.in_context.gate import Gate
from arcbase.agents.in_context.model import InContextModel
from arcbase.agents.in_context.pointers import Attention, FittedPointers
from arcbase.agents.interface import Spec
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.files import MAX_SIDE, Task
from arcbase.envs.tasks.jax_grids import size_of


class Reader(nn.Module):
    """For one task: int[H, W, C] has the input, and then each demonstration's input and output.

    Its parameters suit any canvas and any number of demonstrations.
    """

    width: int
    depth: int
    fitted_heads: int
    attention_heads: int
    rounds: int
    gate_width: int
    ignore_padding: ClassVar[bool] = True

    @nn.nowrap
    def make_model(self, spec: Spec) -> InContextModel:
        if self.width % 12:
            raise InputError(f"network.width must be a multiple of 12, and is {self.width}.")
        return InContextModel(self, spec)

    @nn.compact
    def __call__(self, channels: Array) -> Prediction:
        grids = jnp.moveaxis(channels, -1, 0)
        if len(grids) == 1:  # No demonstrations are as one empty slot.
            grids = jnp.pad(grids, ((0, 2), (0, 0), (0, 0)), constant_values=-1)
        inputs, outputs = jnp.concatenate([grids[:1], grids[1::2]]), grids[2::2]
        features = CellEncoder(self.width, self.depth)(inputs)
        pointed = (
            FittedPointers(self.fitted_heads, self.rounds)(inputs, outputs, features),
            Attention(self.attention_heads)(inputs, features),
        )
        colours = Gate(self.gate_width)(inputs, outputs, features, jnp.concatenate(pointed, 2))
        colours = jnp.log(colours + 1e-6).reshape(*channels.shape[:2], -1)
        return Prediction(colours, self.size(inputs, outputs))

    def size(self, inputs: Array, outputs: Array) -> Array:
        """Each demonstration votes for the lengths that relate to the input's as its own does."""
        lengths = np.arange(1, inputs.shape[1] + 1)
        new, old = size_of(inputs[0]), jax.vmap(size_of)(inputs[1:])
        became = jax.vmap(size_of)(outputs)[..., None]  # [K, 2, 1]
        ways = [lengths == became]
        for axes in (np.array([0, 1]), np.array([1, 0])):
            before, now = old[:, axes, None], new[axes, None]
            ways += [lengths - now == became - before, lengths * before == became * now]
        real = (became > 0)[..., None]
        votes = (jnp.stack(ways, -1) & real).sum(0) / real.sum(0).clip(1)
        votes = jnp.concatenate([votes, (lengths == new[:, None])[..., None]], -1)
        weights = self.param("size", nn.initializers.ones, (votes.shape[-1],))
        return nn.log_softmax(votes @ (3 * weights))


def largest_side(task: Task) -> int:
    """Of the lengths that `Reader.size` has a vote for, at the task's test inputs."""
    lengths = [task.side]
    for (given, wanted), test in product(task.demonstrations, task.tests):
        assert wanted is not None
        for became, axis in product(wanted.shape, range(2)):
            before, now = given.shape[axis], test.input.shape[axis]
            scaled, remainder = divmod(became * now, before)
            lengths += [now + became - before, 0 if remainder else scaled]
    return max(length for length in lengths if length <= MAX_SIDE)
