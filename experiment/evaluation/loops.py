"""Skips the rounds of an episode that has come back to an earlier state, under a greedy policy.

It would go round until the step limit, so whole rounds are counted without being played. A round
is found by Brent's method: each state is compared with that after the latest power of two steps.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

_SUMS = "episode_length", "episode_return", "no_ops"


class Loop(NamedTuple):
    """Of one episode."""

    position: Any  # as `Environment.position` gave it at the mark
    at_mark: dict[str, Array]  # the sums over steps
    skipped: dict[str, Array]  # what the skipped rounds add to those


def first_loop(position: Any, metrics: dict[str, Array]) -> Loop:
    zeros = {name: jnp.zeros_like(metrics[name]) for name in _SUMS if name in metrics}
    return Loop(position, zeros, zeros)


def skip_rounds(
    loop: Loop, position: Any, played: dict[str, Array], limit: int, may_skip: Array
) -> tuple[Loop, dict[str, Array]]:
    """From the metrics of the steps that were played, those of the episode."""
    length = played["episode_length"]
    same = jax.tree.leaves(jax.tree.map(lambda a, b: (a == b).all(), position, loop.position))
    period = length - loop.at_mark["episode_length"]
    left = limit - length - loop.skipped["episode_length"]
    rounds = (may_skip & jnp.stack(same).all()) * (left // period)
    skipped = {k: x + rounds * (played[k] - loop.at_mark[k]) for k, x in loop.skipped.items()}
    now = position, {name: played[name] for name in skipped}
    is_power = length & (length - 1) == 0
    position, sums = jax.tree.map(lambda new, old: jnp.where(is_power, new, old), now, loop[:2])
    return Loop(position, sums, skipped), played | {k: played[k] + x for k, x in skipped.items()}
