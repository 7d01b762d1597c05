"""Test-time augmentation: reads a task through each of the eight symmetries."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.agents.heads.painting import COLOURS, Prediction, likeliest
from arcbase.envs.tasks.jax_grids import SYMMETRIES, inverse, oriented, origins, places, size_of


def turned(grids: Array, symmetry: Array) -> Array:
    """int8[H, W, C], each channel within its own live area."""
    return jax.vmap(lambda grid: oriented(grid, *size_of(grid), *symmetry), -1, -1)(grids)


def through_each(read: Callable[[Array], Prediction], observation: Array) -> Prediction:
    """Predictions of [B, 8, ...], turned back. All have the size that the first one predicts."""
    turn = jax.vmap(turned, (0, None))
    colours, sizes = jax.lax.map(lambda symmetry: read(turn(observation, symmetry)), SYMMETRIES)
    back = jax.vmap(jax.vmap(_turned_back, (0, None, 0)), (1, 0, None))
    colours = back(colours, sizes[0].argmax(-1) + 1, SYMMETRIES)  # type: ignore[arg-type]
    return Prediction(colours, sizes[0][:, None].repeat(len(SYMMETRIES), 1))


def best_supported(predictions: Prediction) -> Prediction:
    """Of one task's predictions, the one whose likeliest grid they all find likeliest."""
    grids = (likeliest(predictions)[..., None] == COLOURS).astype(np.float32)
    support = jax.nn.logsumexp(jnp.einsum("ghwc,mhwc->gm", grids, predictions.colours), -1)
    return jax.tree.map(lambda x: x[support.argmax()], predictions)


def _turned_back(colours: Array, size: Array, symmetry: Array) -> Array:
    turned_size = jnp.where(symmetry[0], size[::-1], size)
    rows, columns = origins(*places(colours[..., 0]), turned_size, inverse(symmetry))
    return colours[rows.clip(0), columns.clip(0)]
