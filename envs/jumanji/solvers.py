"""Exact solvers for one instance, to `jit` and `vmap`. The limits keep a batch to seconds."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

MAX_CITIES, MAX_ITEMS = 14, 30


def shortest_tour(coordinates: Array) -> Array:
    """The length of the shortest closed tour of f32[N, 2], by Held and Karp (1962)."""
    distance = jnp.linalg.norm(coordinates[:, None] - coordinates, axis=-1)
    home, between = distance[-1, :-1], distance[:-1, :-1]
    bits = 1 << np.arange(len(home))

    # table[s, j]: the shortest path from the last city, through the set s, that ends at j.
    def fill(subset: Array, table: Array) -> Array:
        best = jnp.where(subset == bits, home, (table[subset & ~bits] + between).min(-1))
        return table.at[subset].set(jnp.where(subset & bits, best, jnp.inf))

    table = jnp.full((2 ** len(home), len(home)), jnp.inf)
    return (jax.lax.fori_loop(1, len(table), fill, table)[-1] + home).min()


def best_packing(weights: Array, values: Array, budget: Array | float) -> Array:
    """The most value that fits, by meeting in the middle (Horowitz and Sahni 1974)."""

    def subset_sums(items: Array) -> Array:
        sums = jnp.zeros((2, 1))
        for item in items:
            sums = jnp.hstack([sums, sums + item[:, None]])
        return sums

    items, half = jnp.stack([weights, values], -1), len(weights) // 2
    weight, value = subset_sums(items[:half])
    other_weight, other_value = jax.lax.sort(tuple(subset_sums(items[half:])), num_keys=1)
    fitting = jnp.searchsorted(other_weight, budget - weight, side="right")
    return jnp.where(fitting > 0, value + jax.lax.cummax(other_value)[fitting - 1], 0).max()
