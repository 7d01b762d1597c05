"""Runs a network on each grid's live area, so that its cost does not follow the canvas.

A batch is sorted by size and taken in chunks, each cropped to the smallest of a few squares. How
many chunks there are is known only when the program runs, and JAX cannot differentiate such a loop,
so the backward pass is written out: it is the same loop.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

SIDES = 10, 15, 21  # and the canvas's own. Each adds to the time that compiling takes.
CELLS_PER_CHUNK = 2048  # few enough to stay in the cache

type Network = Callable[[Any, Array], tuple[Array, Array]]  # gives f32[B, H, W, F] and f32[B, P]


def is_worth_cropping(canvas: int) -> bool:
    """A GPU is faster on the whole batch at once. The results are the same either way."""
    return canvas > SIDES[0] and jax.default_backend() == "cpu"


def live_sizes(observation: Array) -> Array:
    """i32[B, 2, C]: each channel's height and width."""
    return jnp.stack([(observation[:, :, 0] >= 0).sum(1), (observation[:, 0] >= 0).sum(1)], 1)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def on_live_areas(network: Network, params: Any, observation: Array) -> tuple[Array, Array]:
    """`network(params, observation)`, if it ignores channel 0's padding and gives zeros there."""

    def forward(outputs: Any, rows: Array, side: int, crop: Array) -> Any:
        cells, pooled = network(params, crop)
        return outputs[0].at[rows, :side, :side].set(cells), outputs[1].at[rows].set(pooled)

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(network, params, observation))
    return _over_chunks(forward, zeros, observation)


def _backward(network: Network, given: tuple[Any, Array], gradients: Any) -> tuple[Any, None]:
    params, observation = given

    def backward(total: Any, rows: Array, side: int, crop: Array) -> Any:
        cells, pooled = gradients[0].at[rows, :side, :side], gradients[1].at[rows]
        own = cells.get(mode="fill", fill_value=0), pooled.get(mode="fill", fill_value=0)
        (gradient,) = jax.vjp(lambda params: network(params, crop), params)[1](own)
        return jax.tree.map(jnp.add, total, gradient)

    return _over_chunks(backward, jax.tree.map(jnp.zeros_like, params), observation), None


on_live_areas.defvjp(lambda network, *given: (on_live_areas(network, *given), given), _backward)


def _over_chunks(function: Callable[..., Any], result: Any, observation: Array) -> Any:
    """Largest first. Smaller grids fill up a chunk, and past the last, rows are out of bounds."""
    batch, canvas = observation.shape[:2]
    needed = live_sizes(observation[..., :1]).max((1, 2))
    order = jnp.concatenate([jnp.argsort(-needed), jnp.full(batch, batch)])
    sides, done = [0, *(side for side in SIDES if side < canvas), canvas], jnp.int32(0)

    def chunk(side: int, loop: tuple[Array, Any]) -> tuple[Array, Any]:
        rows = jax.lax.dynamic_slice_in_dim(order, loop[0], min(batch, CELLS_PER_CHUNK // side**2))
        return loop[0] + len(rows), function(loop[1], rows, side, observation[rows, :side, :side])

    for smaller, side in reversed([*pairwise(sides)]):
        end = (needed > smaller).sum()
        more = partial(lambda end, loop: loop[0] < end, end)
        done, result = jax.lax.while_loop(more, partial(chunk, side), (done, result))
    return result
