"""Costly work for only those rows of a batch that need it.

The rows are gathered a few at a time, in a loop that ends when none is left. Of a GPU's large batch
they are taken an eighth at a time, to keep it busy.
"""

from collections.abc import Callable
from typing import Any, cast

import jax
import jax.numpy as jnp
from jax import Array

_LARGE_BATCH = 512


def update_rows[T](
    needed: Array, function: Callable[[Any], T], given: Any, old: T, chunk_size: int
) -> T:
    """`old`, with the rows of `function(given)` where `needed`. All arrays are [B, ...]."""
    if not jax.tree.leaves(old):
        return old
    batch = len(needed)
    chunk_size = max(chunk_size, batch // 8 * (batch > _LARGE_BATCH))
    if chunk_size >= batch:
        return jax.tree.map(lambda *two: jax.vmap(jnp.where)(needed, *two), function(given), old)
    # Past the last needed row come indices out of bounds, whose results are dropped.
    (order,) = jnp.nonzero(needed, size=batch + chunk_size, fill_value=batch)
    count = needed.sum()

    def chunk(loop: tuple[Array, T]) -> tuple[Array, T]:
        rows = jax.lax.dynamic_slice_in_dim(order, loop[0], chunk_size)
        new = function(jax.tree.map(lambda x: x[jnp.minimum(rows, batch - 1)], given))
        result = jax.tree.map(lambda x, y: x.at[rows].set(y, mode="drop"), loop[1], new)
        return loop[0] + chunk_size, result

    return jax.lax.while_loop(lambda loop: loop[0] < count, chunk, (jnp.int32(0), old))[1]


def update_if[T](needed: Array, function: Callable[..., T], old: T, *args: Any) -> T:
    """`function(old, *args) if needed else old`, which skips the work under `vmap` too.

    `lax.cond` does not: under `vmap` it computes both sides for every row.
    """

    @jax.custom_batching.custom_vmap
    def update(needed: Array, old: T, args: Any) -> T:
        return jax.lax.cond(needed, lambda: function(old, *args), lambda: old)

    @update.def_vmap
    def batched(size: int, has_rows: Any, needed: Array, old: T, args: Any) -> tuple[T, Any]:
        def with_rows(x: Array, has: bool) -> Array:
            return x if has else jnp.broadcast_to(x, (size, *x.shape))

        def of_rows(rows: Array) -> T:
            def one(row: Array) -> T:
                own = jax.tree.map(lambda x, has: x[row] if has else x, args, has_rows[2])
                return function(jax.tree.map(lambda x: x[row], old), *own)

            return jax.vmap(one)(rows) if len(rows) > 1 else _as_batch(one(rows[0]))

        needed, old = jax.tree.map(with_rows, (needed, old), tuple(has_rows[:2]))
        new = update_rows(needed, of_rows, jnp.arange(size), old, chunk_size=1)
        return new, jax.tree.map(lambda _: True, new)

    return update(needed, old, args)


def one_by_one[F: Callable[..., Any]](function: F) -> F:
    """Under `vmap` on a CPU, each row pays for its own branch and loop only. A GPU runs all."""
    on_cpu = jax.default_backend() == "cpu"
    return cast(F, jax.custom_batching.sequential_vmap(function)) if on_cpu else function


def _as_batch[T](row: T) -> T:
    return jax.tree.map(lambda x: x[None], row)
