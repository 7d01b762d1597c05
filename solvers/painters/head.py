"""The model round a painter: it predicts the output from the input alone, and paints that."""

from typing import Any, ClassVar, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads import painting
from arcbase.agents.heads.distributions import RULED_OUT, Categorical
from arcbase.agents.heads.painting import Prediction, painting_scores
from arcbase.agents.interface import Params, Spec
from arcbase.envs.arc.environment import TASK_BASE
from arcbase.envs.interface import Action
from arcbase.solvers.painters.features import hand_made_features

_TASK_WIDTH = 32


class Painter(nn.Module):
    """A network that maps hand-made `Features` to logits of each cell's colour."""

    ignore_padding: ClassVar[bool] = False  # True if it passes on only the features of live cells.

    @nn.nowrap
    def make_model(self, spec: Spec) -> "PaintingModel":
        return PaintingModel(self, spec)


class PaintingModel(nn.Module):
    """It has the methods of `Model` that a learner uses."""

    torso: nn.Module
    spec: Spec
    sharpness: float = 1.0  # multiplies the scores, which lie between -1 and 1

    @property
    def ignores_canvas(self) -> bool:
        """The sizes that it weighs go up to `test_canvas`, or else to the canvas."""
        return bool(self.torso.ignore_padding and self.spec.test_canvas)

    def describe(self) -> dict[str, Any]:
        return {"hand_made_features": True}

    def check(self, env: Any) -> None:
        painting.check_can_paint(env)

    def for_policy(self) -> Self:
        return self.clone(sharpness=3.0)

    def for_q_values(self) -> Self:
        return self

    @nn.nowrap
    def best_grids(self, params: Params, observation: Array) -> Array:
        prediction: Any = self.apply(params, observation, method="prediction_and_value")[0]
        return painting.best_two(prediction)

    @nn.nowrap
    def paint(self, grids: Array, observation: Array, action_mask: Array) -> Action:
        return painting.next_stroke(self.spec.action_space, grids, observation[..., 0], action_mask)

    def __call__(self, observation: Array, action_mask: Array) -> tuple[Categorical, Array]:
        prediction, value = self.prediction_and_value(observation)
        distribution = painting_scores(
            self.spec.action_space, prediction, observation[..., 0], action_mask
        )
        table = jnp.maximum(self.sharpness * distribution.table, RULED_OUT)
        return distribution.replace(table=table), value

    @nn.compact
    def prediction_and_value(self, observation: Array) -> tuple[Prediction, Array]:
        channels, which = _distinct(observation[..., 1:], self.spec.max_inputs)
        task = None
        if self.spec.num_task_vectors:
            channels, digits = channels[..., :-2], channels[:, 0, 0, -2:].astype(int)
            vectors = nn.Embed(self.spec.num_task_vectors, _TASK_WIDTH, name="tasks")
            task = vectors(digits[:, 0] * TASK_BASE + digits[:, 1])
        features = hand_made_features(channels, self.spec.test_canvas)._replace(task=task)

        # Each axis weighs the ways to find its length, which start with "as in the input" ahead.
        count, n = features.sizes.shape[-1], channels.shape[1]
        ways = 3 * self.param("size", nn.initializers.zeros, (2, count)) + 4.0 * np.eye(1, count)
        if task is not None:
            ways = ways + nn.Dense(2 * count, name="task_size")(task).reshape(-1, 2, count)
        offers = features.sizes[..., None] == np.arange(1, n + 1)
        size = jnp.log((nn.softmax(ways)[..., None] * offers).sum(-2) + 1e-6)

        prediction = Prediction(nn.log_softmax(self.torso(features)), size)
        value = self.param("value", nn.initializers.zeros, ())
        return jax.tree.map(lambda x: x[which], prediction), jnp.full(len(observation), value)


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
