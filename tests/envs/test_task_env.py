"""env=arc_task, with a few groups of operations so that little is compiled."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcbase.envs import InputError, make_env, make_task_env, to_gymnasium
from arcbase.envs.arc_task import training
from arcbase.envs.tasks.drawing import live
from arcbase.experiment import load_config

KEY, FEW = jax.random.key(0), ["select", "paint"]


def pair(*rows):
    return {"input": [*rows], "output": [[3 if x == 1 else x for x in row] for row in rows]}


TASKS = {
    "green": {"train": [pair([1, 2, 0]), pair([2, 2], [1, 1])], "test": [pair([1], [5], [1])]},
    "many": {"train": [pair([2, 0])] * 8 + [pair([1, 2])], "test": [pair([1])]},
}


@cache
def built():
    env, params = make_task_env(TASKS, operations=FEW, canvas=4, max_episode_steps=5)
    return env, params, jax.jit(env.reset), jax.jit(env.step)


def play(task, *names):
    env, params, reset, step = built()
    state, timestep = reset(KEY, params, task)
    timesteps = [timestep]
    for name in names:
        state, timestep = step(state, env.operations.names.index(name), params)
        timesteps.append(timestep)
    return timesteps


def allowed(timestep):
    return {*np.array(built()[0].operations.names)[timestep.action_mask]}


@pytest.mark.parametrize(("task", "slot", "answer"), [(0, 2, [[3], [5], [3]]), (1, 9, [[3]])])
def test_an_exact_fit_pays_and_ends_and_the_test_input_rides_along(task, slot, answer):
    *before, end = play(task, "look", "select blue", "paint green")
    assert [(each.reward, each.discount) for each in before] == [(0, 1)] * 3
    assert (end.reward, end.discount, end.extras["episode_metrics"]["correct"]) == (1.25, 0, True)
    grids = np.asarray(end.observation["grids"][slot])
    assert live(grids[..., 0]).tolist() == answer
    assert (grids[..., 2] == -1).all()  # The test output is nowhere.


def test_only_a_new_best_is_paid_and_the_limit_terminates():
    steps = play(0, "look", "paint green", "paint red", "paint green", "paint blue")
    assert [each.reward for each in steps[2:5]] == [0, 0, 0]  # 3 wrong cells each time, as at first
    assert [bool(each.last()) for each in steps] == [False] * 5 + [True]
    assert steps[-1].discount == 0
    assert play(0, "look", "submit")[-1].discount == 0


def test_progress_is_paid_on_a_log_scale():
    tasks = {"a": {"train": [{"input": [[1, 1], [2, 5]], "output": [[3, 3], [3, 4]]}], "test": []}}
    env, _, reset, step = built()
    params = type(built()[1]).of(make_task_env(tasks, operations=FEW)[0].tasks, 4)
    state, rewards = reset(KEY, params, 0)[0], []
    for name in ("look", "paint green", "paint red", "paint green"):
        state, timestep = step(state, env.operations.names.index(name), params)
        rewards.append(float(timestep.reward))
    assert rewards == pytest.approx([0, 0.25 * (1 - np.log(2) / np.log(5)), 0, 0])


def test_the_mask_rules_out_no_change_equal_results_and_going_back():
    first, looked, selected = play(0, "look", "select blue")
    assert allowed(first) == {"look"}
    selections = {name for name in allowed(looked) if name.startswith("select")}
    assert selections == {f"select {x}" for x in ("everything", "black", "blue", "red")}
    assert "select the foreground" not in allowed(selected)
    assert {"submit", "paint green", "select red"} <= allowed(selected)


def test_the_fit_points_to_the_action_that_solves_the_task():
    names, fit = built()[0].operations.names, play(0, "look", "select blue")[-1].observation["fit"]
    assert [names[i] for i in np.flatnonzero(fit[:, 0] == 1)] == ["paint green"]
    assert fit.min() >= 0 and fit.max() <= 1
    # At the start, blue is the one selection that is all wrong and wants one colour.
    fit = play(0, "look")[-1].observation["fit"]
    pure = (fit[:, 16] == 1) & (fit[:, 18] == 1) & (fit[:, 27] == 1)
    assert names[pure.argmax()] == "select blue"


def test_each_action_has_its_own_fit_in_any_order_of_the_groups():
    env, params = make_task_env(TASKS, operations=FEW[::-1], canvas=4, max_episode_steps=5)
    fit = jax.jit(lambda: env.step(env.reset(KEY, params, 0)[0], 1, params))()[1].observation["fit"]
    rows = [built()[0].operations.names.index(name) for name in env.operations.names]
    np.testing.assert_allclose(fit, play(0, "look")[-1].observation["fit"][np.array(rows)], 1e-5)


def grow(grid, layer):
    """One more row, if the canvas has room."""
    return jnp.where(grid[-1, 0] < 0, jnp.vstack([grid[:1], grid[:-1]]), -1), layer


def test_a_users_operation_is_an_action_and_one_without_a_result_changes_nothing():
    tasks = {"a": {"train": [{"input": [[1]], "output": [[1], [1]]}], "test": [pair([2], [3])]}}
    env = to_gymnasium(*make_task_env(tasks, operations=[f"{__name__}.grow"], canvas=2))
    assert env.observation_space.contains(env.reset(seed=0)[0])
    env.step(1)
    observation, reward, terminated, *_ = env.step(2)
    assert env.observation_space.contains(observation)
    assert (reward, terminated) == (1.25, True)
    assert live(observation["grids"][1, ..., 0]).tolist() == [[2], [3]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"operations": ["pant"]}, "Did you mean paint"),
        ({"operations": ["numpy.nothing"]}, "cannot be traced"),
        ({"canvas": 2}, "green needs 3"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        env, params = make_task_env(TASKS, **settings)
        env.action_space(params)


@pytest.mark.slow
def test_training_tasks_are_real_or_random_or_where_a_failed_episode_ended():
    settings = "env=arc_task", "env.operations=[select,paint]", "env.training.hindsight=0.3"
    (wrapped, params), _ = make_env(load_config([*settings, "env.training.canvas=5"]))
    env = wrapped.unwrapped

    def after_failing(key):
        state, _ = env.reset(key, params)
        scenes, _ = env.operations.apply(state.scenes, env.operations.names.index("paint maroon"))
        origin = training.Origin(jnp.int32(training.RANDOM), jnp.float32(2))
        state = state.replace(scenes=scenes, origin=origin)
        return state, env.next_episode(state, jax.random.fold_in(key, 1), params)[0]

    old, new = jax.device_get(jax.jit(jax.vmap(after_failing))(jax.random.split(KEY, 400)))
    shares = np.bincount(new.origin.kind) / 400
    assert shares == pytest.approx([0.35, 0.35, 0.3], abs=0.08)
    assert np.median(new.origin.difficulty) == pytest.approx(1.85)
    again, random = (new.origin.kind == kind for kind in (training.HINDSIGHT, training.RANDOM))
    assert (new.inputs == old.inputs)[again].all()
    assert (new.outputs == old.scenes.grid)[again].all()
    assert (new.inputs != new.outputs).any((1, 2, 3))[random].all()
    assert (np.bitwise_or.reduce(new.inputs, 2) == np.bitwise_or.reduce(new.outputs, 2))[
        random
    ].all()
