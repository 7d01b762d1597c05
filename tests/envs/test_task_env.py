"""env=arc_task, with a few groups of operations so that little is compiled."""

from functools import cache
from operator import itemgetter

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcbase.envs import InputError, make_env, make_task_env, to_gymnasium
from arcbase.envs.arc_task import build, operations, training
from arcbase.envs.arc_task.operations import edits
from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import tasks_in_memory
from arcbase.experiment import load_config

KEY, FEW = jax.random.key(0), ["select", "paint"]


def pair(*rows):
    return {"input": [*rows], "output": [[3 if x == 1 else x for x in row] for row in rows]}


TASKS = {
    "green": {"train": [pair([1, 2, 0]), pair([2, 2], [1, 1])], "test": [pair([1], [5], [1])]},
    "many": {"train": [pair([2, 0])] * 8 + [pair([1, 2])], "test": [pair([1])]},
    # Blue is the rarest colour, but in the second task not on the test input.
    "alike": {"train": [pair([1, 2], [2, 0], [0, 0])], "test": [pair([2, 2, 1, 0])]},
    "apart": {
        "train": [pair([1, 2], [2, 0], [0, 0])],
        "test": [pair([2, 2, 1, 0]), pair([1, 1, 2, 0])],
    },
    "far": {"train": [{"input": [[1, 1], [2, 5]], "output": [[3, 3], [3, 4]]}], "test": []},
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
    steps = play(4, "look", "paint green", "paint red", "paint green")
    rewards = [float(step.reward) for step in steps[1:]]
    assert rewards == pytest.approx([0, 0.25 * (1 - np.log(2) / np.log(5)), 0, 0])


def test_the_mask_rules_out_no_change_equal_results_and_going_back():
    first, looked, selected = play(0, "look", "select blue")
    assert allowed(first) == {"look"}
    selections = {name for name in allowed(looked) if name.startswith("select")}
    # The rarest colour is blue in the demonstrations, and grey in the test input.
    kept = "everything", "black", "blue", "red", "the rarest colour"
    assert selections == {f"select {x}" for x in kept}
    assert "select the foreground" not in allowed(selected)
    assert {"submit", "paint green", "select red"} <= allowed(selected)


def test_actions_are_merged_only_if_they_agree_on_every_test_input_too():
    alike, apart = (play(task, "look")[-1] for task in (2, 3))
    assert allowed(apart) - allowed(alike) >= {"select the rarest colour"}
    assert "select blue" in allowed(alike) & allowed(apart)
    np.testing.assert_array_equal(alike.observation["fit"], apart.observation["fit"])
    selections = "select blue", "select the rarest colour"
    ends = (play(3, "look", name, "paint green")[-1].extras["outcome"] for name in selections)
    first, variant = (built()[0].attempt(jax.device_get(end)) for end in ends)
    assert (variant.fits, variant.grids[1].tolist()) == (True, [[1, 1, 3, 0]])
    assert first.cost < variant.cost
    alike, apart = (play(task, "look", "select blue")[-1] for task in (2, 3))
    assert allowed(apart) - allowed(alike) >= {"paint in the commonest colour"}


def test_the_preview_says_what_each_action_then_pays_and_the_outcome_has_the_return():
    env, start = built()[0], ("look", "paint green", "select the foreground")
    for names in (start[:1], ("look", "select blue"), (*start, "paint red")):
        before = play(3, *names)
        for action in np.flatnonzero(before[-1].action_mask):
            *_, after = steps = play(3, *names, env.operations.names[action])
            preview = jax.tree.map(itemgetter(action), before[-1].extras["preview"])
            assert (after.reward, after.last()) == (pytest.approx(preview.reward), preview.ends)
            earned = env.attempt(jax.device_get(after.extras["outcome"])).metrics["episode_return"]
            assert earned == pytest.approx(sum(step.reward for step in steps))


def test_the_fit_points_to_the_action_that_solves_the_task():
    names, fit = built()[0].operations.names, play(0, "look", "select blue")[-1].observation["fit"]
    assert [names[i] for i in np.flatnonzero(fit[:, 0] == 1)] == ["paint green"]
    assert fit.min() >= 0 and fit.max() <= 1
    # At the start, blue is the one selection that is all wrong and wants one colour.
    fit = play(0, "look")[-1].observation["fit"]
    pure = (fit[:, 16] == 1) & (fit[:, 18] == 1) & (fit[:, 27] == 1)
    assert names[pure.argmax()] == "select blue"


def test_each_action_has_its_own_fit_and_result_in_any_order_of_the_operations():
    names = "paint red", "select blue", "paint green", "select red"
    env, params = make_task_env(TASKS, operations=names, canvas=4, max_episode_steps=5)
    assert env.operations.names[2:] == names
    seen = jax.jit(lambda: env.step(env.reset(KEY, params, 0)[0], 4, params))()[1].observation
    rows = [built()[0].operations.names.index(name) for name in env.operations.names]
    expected = play(0, "paint green")[-1].observation
    np.testing.assert_allclose(seen["fit"], expected["fit"][np.array(rows)], 1e-5)
    np.testing.assert_array_equal(seen["grids"], expected["grids"])


def config(**settings):
    return build.TaskConfig.check({"scenario": {"name": "Custom"}} | settings)


def test_stored_names_give_the_same_actions_after_a_group_has_gained_an_operation(monkeypatch):
    def names(listed):
        return operations.Operations.of(listed).names

    def stamp(scene):
        return {"stamp nothing": scene} | edits.stamp(scene)

    listed = ["stamp", f"{__name__}.grow", "paint"]
    before, stored = names(listed), config(operations=listed).pinned()["operations"]
    assert stored[:5] == ["stamp", "stamp on background", "stamp on foreground", listed[1], "erase"]
    group, gained = operations._group, operations.Group("stamp", stamp, operations.EDIT)
    monkeypatch.setattr(operations, "_group", lambda x: gained if x == "stamp" else group(x))
    assert names(listed) == (*before[:2], "stamp nothing", *before[2:])
    assert names(stored) == before
    assert operations.Operations.of(stored).rows[:5].tolist() == [0, 1, 3, 4, 5]


def test_a_task_is_answered_at_a_size_of_its_own_and_too_many_pairs_are_refused():
    def task(count, shown=None):
        return tasks_in_memory({"train": [shown or pair([1])] * count, "test": [pair([1])]})[0]

    def sizes(task):
        env, table = settings.for_answering(task, 30, False, 0)
        return env.slots, len(table.grids), env.canvas

    settings, grows = config(operations=FEW), {"input": [[1]], "output": [[1, 1, 1]]}
    assert sizes(task(1)) == sizes(task(11)) == (12, 12, 16)
    assert sizes(task(12)) == sizes(task(99)) == (100, 100, 16)
    assert sizes(task(2, grows)) == sizes(task(3, pair([1] * 17))) == (12, 12, 30)
    for refusing in (settings.check_task, lambda x: settings.for_evaluation([task(1), x], 5)):
        with pytest.raises(InputError, match=r"101 demonstrations and test inputs.*at most 100"):
            refusing(task(100))
    assert len(settings.for_training([task(1000)], 5)[1].grids) == 1000


def test_a_table_of_too_many_pairs_is_refused(monkeypatch):
    monkeypatch.setattr(build, "_MAX_TABLE_PAIRS", 12)
    with pytest.raises(InputError, match="at most 12 pairs, and these are 14"):
        config(operations=FEW).for_training(tasks_in_memory(TASKS), 5)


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


def test_an_operation_with_no_result_on_a_test_input_costs_rank_and_no_reward():
    shown = [{"input": [[1]], "output": [[1], [1], [1]]}]
    tests = {"room": [[2]], "second": [[2], [3]], "both": [[2], [3], [4]]}
    tasks = {name: {"train": shown, "test": [{"input": x}]} for name, x in tests.items()}
    env, params = make_task_env(tasks, operations=[f"{__name__}.grow"], canvas=3)

    def twice(task):
        start = env.reset(KEY, params, task)[0]
        return jax.lax.scan(lambda x, a: env.step(x, a, params), start, jnp.array([1, 2, 2]))[1]

    steps = jax.device_get(jax.jit(jax.vmap(twice))(jnp.arange(3)))
    assert (steps.reward == steps.reward[0]).all()
    assert steps.extras["preview"].flawed[:, :2, 2].tolist() == [[0, 0], [0, 1], [1, 1]]
    ends = (jax.tree.map(itemgetter((i, -1)), steps.extras["outcome"]) for i in range(3))
    room, second, both = (env.attempt(end).cost for end in ends)
    assert room < second == both


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"operations": ["pant"]}, "Did you mean paint"),
        ({"operations": ["numpy.nothing"]}, "cannot be traced"),
        ({"operations": ["paint gren"]}, "paint green"),
        ({"operations": FEW, "canvas": 2}, "green needs 3"),
        ({"training": {"demonstrations": 101}}, "demonstrations=101"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        make_task_env(TASKS, **settings)


@pytest.mark.slow
def test_training_tasks_are_real_or_random_or_where_a_failed_episode_ended():
    settings = "env=arc_task", "env.operations=[select,paint]", "env.training.hindsight=0.3"
    settings += ("env.training.pay_for=fit",)
    (wrapped, params), _ = make_env(load_config([*settings, "env.training.canvas=5"]))
    env = wrapped.unwrapped

    def after_failing(key):
        state, _ = env.reset(key, params)
        scenes, _ = env.operations.apply(state.scenes, env.operations.names.index("paint maroon"))
        origin = state.origin._replace(kind=jnp.int32(training.RANDOM), difficulty=jnp.float32(2))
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
