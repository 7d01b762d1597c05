"""The factored heads, against every action of a 2 × 2 canvas written out."""

import itertools
from functools import cache

import jax
import numpy as np
import pytest

from arcbase.agents.heads.distributions import (
    cell_distribution,
    flat_distribution,
    random_action,
    scores_per_cell,
)
from arcbase.envs.spaces import BoxSpace, MaskSpace, PointSpace

POINT, BOX, MASK = (kind(2, (3, 34), ("a", "b")) for kind in (PointSpace, BoxSpace, MaskSpace))
SAMPLES = 20_000


def action_mask(space):
    mask = np.ones(space.open_mask().shape, bool)
    mask[..., 0, 1, 0] = False  # one cell, for the first operation
    mask[..., 1] = False
    mask.reshape(-1, 2, 2, 2)[0, 0, 0, 1] = True  # The second is one action, as submit is.
    return mask


def repeated(array, count):
    return np.broadcast_to(array, (count, *array.shape))


def choices(space, count):
    scores = np.random.default_rng(0).normal(size=(scores_per_cell(space), 4, 2))
    scores = [repeated(each, count) for each in scores.astype(np.float32)]
    return cell_distribution(space, scores, repeated(action_mask(space), count))


@cache
def every_action(space):
    """The actions, and whether the mask allows each."""
    mask = action_mask(space)
    if space != MASK:
        return space.unflatten(np.arange(space.size)), np.asarray(space.flatten_mask(mask))
    cells = np.array([*itertools.product([False, True], repeat=4)] * 2).reshape(32, 2, 2)
    allowed = (cells <= mask.transpose(2, 0, 1).repeat(16, 0)).all((1, 2))
    return {"operation": np.repeat([3, 34], 16), "selection": cells}, allowed


def frequencies(space, actions):
    if space == MASK:
        subset = np.reshape(actions["selection"], (-1, 4)) @ np.array([8, 4, 2, 1])
        numbers = 16 * (actions["operation"] == 34) + subset
    else:
        numbers = space.flatten(actions)
    return np.bincount(numbers, minlength=len(every_action(space)[1])) / len(numbers)


@pytest.mark.parametrize("space", [POINT, BOX, MASK], ids=["point", "bbox", "mask"])
def test_samples_log_probs_and_entropy_describe_one_distribution(space):
    actions, allowed = every_action(space)
    describe = jax.jit(lambda c: (c.log_prob(actions), c.entropy(actions)))
    log_prob, entropy = jax.device_get(describe(choices(space, len(allowed))))
    chance = np.exp(log_prob)
    assert chance.sum() == pytest.approx(1, abs=1e-5)
    assert np.array_equal(chance > 0, allowed)
    assert chance @ entropy == pytest.approx(-chance @ log_prob, abs=1e-5)
    sampled = jax.jit(lambda c: c.sample(jax.random.key(0)))(choices(space, SAMPLES))
    assert frequencies(space, sampled) == pytest.approx(chance, abs=0.01)
    assert not frequencies(space, sampled)[~allowed].any()


@pytest.mark.parametrize("space", [POINT, BOX], ids=["point", "bbox"])
def test_the_best_action_is_the_best_of_all_actions(space):
    actions, allowed = every_action(space)
    scores, best, best_score = jax.jit(lambda c: (c.score(actions), c.best(), c.best_score()))(
        choices(space, len(allowed))
    )
    assert np.array_equal(scores > -1e8, allowed)
    assert best_score[0] == pytest.approx(scores.max())
    assert space.flatten(best)[0] == scores.argmax()


def test_a_flat_head_scores_actions_in_their_flat_order():
    actions, allowed = every_action(BOX)
    numbers = np.arange(BOX.size, dtype=np.float32)
    flat = flat_distribution(BOX, repeated(numbers, BOX.size), repeated(action_mask(BOX), BOX.size))
    assert np.array_equal(flat.score(actions)[allowed], numbers[allowed])


@pytest.mark.parametrize("space", [POINT, BOX, MASK], ids=["point", "bbox", "mask"])
def test_random_actions_are_allowed_and_even_over_the_operations(space):
    masks = repeated(action_mask(space), SAMPLES)
    sampled = jax.jit(random_action, static_argnums=0)(space, masks, jax.random.key(0))
    assert np.array_equal(frequencies(space, sampled) > 0, every_action(space)[1])
    assert (sampled["operation"] == 34).mean() == pytest.approx(0.5, abs=0.015)
