"""What a seed's random key is folded with, for each of its uses."""

import jax
from jax import Array

PARAMS, RESETS, UPDATES, EVALUATIONS, TASKS = range(5)


def key_for(seed: Array, use: int) -> Array:
    return jax.random.fold_in(jax.random.key(seed), use)
