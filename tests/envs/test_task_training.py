"""The tasks and the reward that env=arc_task trains on."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcbase.envs import InputError
from arcbase.envs.arc_task import images, training
from arcbase.envs.arc_task.build import TaskConfig
from arcbase.envs.tasks.files import tasks_in_memory

KEYS = jax.random.split(jax.random.key(0), 64)


def trained_on(outputs, operations=("paint",), **settings):
    """A task for each list of what a blue row becomes. A black row lies below each."""
    tasks = {
        str(place): {
            "train": [
                {"input": [[1] * len(x), [0] * len(x)], "output": [x, [0] * len(x)]} for x in own
            ],
            "test": [],
        }
        for place, own in enumerate(outputs)
    }
    given = {"scenario": {"name": "Custom"}, "operations": operations, "training": settings}
    return TaskConfig.check(given, "env").for_training(tasks_in_memory(tasks), 5)


# Erasing gives every output of the first task, and all but one of the second.
OUTPUTS = [[0], [0, 0], [0, 0, 0]], [[0], [0, 0], [0, 2, 0]], [[0, 0, 0, 0]]


@cache
def episodes():
    env, params = trained_on(OUTPUTS)

    def episode(key, task, noisy):
        own = (x[task, None] for x in params[1:])
        state, _ = env.reset(key, type(params)(params.grids, *own))
        held_out = jnp.where(noisy, jax.random.randint(key, (5, 5), 0, 9), state.origin.held_out)
        state = state.replace(origin=state.origin._replace(held_out=jnp.int8(held_out)))
        _, steps = jax.lax.scan(lambda x, a: env.step(x, a, params), state, jnp.array([1, 2]))
        return steps, env.model(state, params).state

    play = jax.jit(jax.vmap(episode, (0, None, None)))
    return lambda task, noisy=False: jax.device_get(play(KEYS, task, noisy))


def test_a_fit_pays_only_if_the_held_out_demonstration_is_right_too():
    steps, _ = episodes()(0)
    assert (steps.reward[:, 1] == 1.25).all()
    assert steps.extras["outcome"]["is_test"][:, 0].tolist() == [[False, False, True]] * len(KEYS)

    steps, _ = episodes()(1)
    fits = steps.extras["episode_metrics"]["fits"][:, 1]  # where the odd one out is not shown
    assert 0 < fits.mean() < 1
    assert (steps.discount[:, 1] == ~fits).all()
    assert (steps.reward[fits, 1] == 0.25).all()
    assert not steps.extras["episode_metrics"]["correct"].any()


def test_a_task_of_one_demonstration_is_paid_for_fitting_it():
    steps, _ = episodes()(2)
    assert steps.extras["outcome"]["is_test"][:, 0].tolist() == [[False, True, False]] * len(KEYS)
    assert (steps.reward[:, 1] == 1.25).all()


def test_noise_for_the_held_out_output_changes_the_reward_alone():
    def seen(steps, model):
        return steps.observation, steps.action_mask, steps.discount, steps.extras["preview"], model

    true, noisy = episodes()(0), episodes()(0, noisy=True)
    jax.tree.map(np.testing.assert_array_equal, seen(*true), seen(*noisy))
    assert (true[0].reward - noisy[0].reward == [0, 1]).all()


def test_the_control_shows_every_demonstration_and_one_cannot_be_held_out():
    env, params = trained_on(OUTPUTS[:2], pay_for="fit")
    state, _ = jax.jit(env.reset)(KEYS[0], params)
    assert (state.num_demonstrations, state.origin.held_out) == (3, None)
    with pytest.raises(InputError, match="demonstrations=2 or more"):
        trained_on(OUTPUTS, demonstrations=1)


def keep_first_cell(grid, layer):
    return grid, jnp.where(jnp.cumsum(layer >= 0).reshape(layer.shape) == 1, layer, -1)


@pytest.mark.slow
def test_random_programs_use_a_users_operation_that_only_selects():
    own = f"{__name__}.keep_first_cell", "erase"
    settings = {"random_programs": 1, "generated_inputs": 0, "hindsight": 0}
    env, params = trained_on([[[0, 0, 0]] * 3], own, **settings)

    def second(key):
        state, _ = env.next_episode(env.reset(key, params)[0], key, params)
        return state.origin.kind, state.origin.held_out, images.unpack(state.outputs[0])

    kinds, held_out, shown = jax.device_get(jax.jit(jax.vmap(second))(KEYS))
    assert {*(shown == 0).sum((1, 2))[kinds == training.RANDOM]} == {3 + 1, 3 + 3}
    assert (held_out == shown).all()
