"""The reward of a step. `reward.function` can name another function of the same form."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

# In `extras["cell_reward"]`, a cell of any grid is worth the similarity that it has at 5 × 5.
CELL_WORTH = 1 / 25


class RewardWeights(NamedTuple):
    similarity_weight: Array
    step_penalty: Array
    success_bonus: Array
    unsolved_submission_penalty: Array


class Outcome(NamedTuple):
    """What one step did. Grids are int8[H, W], -1 outside the live area; unused ones are free."""

    operation: Array
    previous_grid: Array
    grid: Array
    target: Array
    previous_similarity: Array
    similarity: Array
    submitted: Array
    correct: Array


def similarity_reward(outcome: Outcome, weights: RewardWeights) -> Array:
    progress = outcome.similarity - outcome.previous_similarity
    verdict = jnp.where(outcome.correct, weights.success_bonus, weights.unsolved_submission_penalty)
    return weights.similarity_weight * progress + weights.step_penalty + outcome.submitted * verdict


def wrong_cells_reward(outcome: Outcome, weights: RewardWeights) -> Array:
    """Minus the share of cells that are wrong, at every step, as in ARCLE's learning benchmark."""
    return outcome.similarity - 1
