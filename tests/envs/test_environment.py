from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from reference import live
from stepping import env_of, task_of

from arcbase.envs import AutoReset, EpisodeMetrics, FlatActions, InputError, Op, make, make_env
from arcbase.experiment.launch.composition import load_config

KEY = jax.random.key(0)
CHANNELS = ("answer_grid", "input_grid", "contextual", "clipboard")


def resets(env, params, count):
    keys = jax.random.split(KEY, count)
    return np.asarray(jax.jit(jax.vmap(lambda key: env.reset(key, params)[1].observation))(keys))


def point(operation, row=0, column=0):
    return {"operation": int(operation), "row": row, "column": column}


@cache
def compiled(env):
    return jax.jit(env.reset), jax.jit(env.step)


def play(env, params, *actions):
    reset, step = compiled(env)
    state, timestep = reset(KEY, params)
    for action in actions:
        state, timestep = step(state, action, params)
    return jax.device_get(timestep)


def short_env(input_grid=((1, 2),)):
    task = task_of((input_grid, [[3, 2]]))
    env, params = env_of(task, mode="point", canvas=3, max_episode_steps=3)
    return AutoReset(EpisodeMetrics(env)), params


def test_the_fixed_interface_gives_the_same_eagerly_and_under_jit_vmap_and_scan():
    env, params = make("Mini-Most_Common_color_l6ab0lf3xztbyxsu3p")
    assert env.observation_space(params).shape == (5, 5, 1)

    def step(state, key):
        action = env.action_space(params).sample(key)
        assert action["selection"].shape == (5, 5)
        state, timestep = env.step(state, action, params)
        return state, (timestep, timestep.last())

    def episode(key):
        return jax.lax.scan(step, env.reset(key, params)[0], jax.random.split(key, 3))[1]

    state, eager = env.reset(KEY, params)[0], []
    for key in jax.random.split(KEY, 3):
        state, result = step(state, key)
        eager.append(result)
    batched = jax.jit(jax.vmap(episode))(jnp.stack([jax.random.key(1), KEY]))
    for scanned in (jax.jit(episode)(KEY), jax.tree.map(lambda x: x[1], batched)):
        jax.tree.map(
            lambda x, *steps: np.testing.assert_allclose(x, steps, 0, 1e-6), scanned, *eager
        )


def test_submitting_the_right_grid_terminates_with_the_bonus():
    timestep = play(*short_env(), point(Op.FILL + 3), point(Op.SUBMIT))
    assert (timestep.discount, timestep.truncated, timestep.last()) == (0, False, True)
    assert timestep.extras["episode_metrics"] == {
        "episode_return": pytest.approx(0.5 + 10 - 2 * 0.005),
        "episode_length": 2,
        "best_similarity": 1,
        "final_similarity": 1,
        "solved": True,
        "steps_to_solve": 1,
        "was_truncated": False,
        "correct": True,
    }


def test_truncation_keeps_its_discount_and_the_last_observation():
    timestep = play(*short_env(), point(Op.COPY), point(Op.FILL + 3), point(Op.FILL + 9))
    assert (timestep.discount, timestep.truncated, timestep.last()) == (1, True, True)
    assert live(timestep.extras["next_obs"][..., 0]).tolist() == [[9, 2]]
    assert live(timestep.observation[..., 0]).tolist() == [[1, 2]]
    assert timestep.extras["next_action_mask"][..., Op.PASTE].any()
    assert not timestep.action_mask[..., Op.PASTE].any()
    metrics = timestep.extras["episode_metrics"]
    assert (metrics["solved"], metrics["steps_to_solve"], metrics["correct"]) == (True, 2, False)
    assert (metrics["best_similarity"], metrics["final_similarity"]) == (1, 0.5)


def test_submitting_on_the_last_step_is_a_termination():
    timestep = play(*short_env(), point(Op.COPY), point(Op.COPY), point(Op.SUBMIT))
    assert (timestep.discount, timestep.truncated) == (0, False)
    assert timestep.reward == pytest.approx(-1.005)


def test_metrics_start_again_after_an_auto_reset():
    timestep = play(*short_env(), point(Op.FILL + 3), point(Op.SUBMIT), point(Op.COPY))
    metrics = timestep.extras["episode_metrics"]
    assert (metrics["episode_length"], metrics["solved"]) == (1, False)
    assert metrics["episode_return"] == pytest.approx(-0.005)


@pytest.mark.parametrize(("operation", "steps"), [(Op.SUBMIT, 1), (Op.FILL, 0)])
def test_a_pair_that_starts_right_counts_from_step_one(operation, steps):
    metrics = play(*short_env([[3, 2]]), point(operation)).extras["episode_metrics"]
    assert (metrics["solved"], metrics["steps_to_solve"]) == (steps > 0, steps)


def test_steps_to_solve_is_averaged_over_solved_episodes_only():
    env, _ = env_of(task_of(([[1]], [[2]])))
    means = dict.fromkeys(["correct", "best_similarity", "final_similarity"], 0.0)
    # Of four episodes, one is solved in six steps.
    assert env.summarise(means | {"solved": 0.25, "steps_to_solve": 1.5})["avg_steps_to_solve"] == 6
    assert env.summarise(means | {"solved": 0, "steps_to_solve": 0})["avg_steps_to_solve"] is None


def test_channels_come_in_order_and_the_context_never_holds_the_pair_being_solved():
    many = task_of(*(([[i]], [[i, i]]) for i in range(7)))
    few = task_of(([[7]], [[7, 7]]), ([[8]], [[8, 8]]))
    seen = resets(*env_of(many, few, channels=CHANNELS), 300)
    assert seen.shape == (300, 2, 2, 14)
    assert set(seen[:, 0, 0, 0]) == set(range(9))
    for first, second in seen[:, 0]:
        own = first[0]
        others = [i for i in (range(7) if own < 7 else (7, 8)) if i != own][:5]
        others += [-1] * (5 - len(others))
        assert first.tolist() == [own, own, own, *np.repeat(others, 2), 0]
        assert second.tolist() == [-1, own, -1, *(x for i in others for x in (-1, i)), 0]


def test_auto_reset_draws_tasks_evenly_and_independently_of_the_last():
    env, params = env_of(*(task_of(([[i]], [[0]])) for i in range(4)), mode="point")
    env = AutoReset(env)

    def submit(state, _):
        state, timestep = env.step(state, point(Op.SUBMIT), params)
        return state, timestep.observation[0, 0, 0]

    tasks = np.asarray(jax.lax.scan(submit, env.reset(KEY, params)[0], length=16_001)[1])
    # 16 couples, 1,000 times each, with a standard deviation of 31.
    assert np.abs(np.bincount(4 * tasks[:-1] + tasks[1:]) - 1000).max() < 130


def test_task_weights_set_how_often_a_task_is_drawn():
    tasks = [task_of(([[i]], [[0]]), name=name) for i, name in enumerate("abc")]
    seen = resets(*env_of(*tasks, task_weights={"a": 3, "b": 0}), 4000)
    counts = np.bincount(seen.ravel())
    assert counts[1] == 0
    assert counts / 4000 == pytest.approx([0.75, 0, 0.25], abs=0.03)


@pytest.mark.parametrize(("start", "colours"), [("empty", {0}), ("random", set(range(10)))])
def test_other_start_grids_keep_the_size_of_the_input(start, colours):
    seen = resets(*env_of(task_of(([[1, 2]], [[3]])), start_grid=start, canvas=3), 100)
    assert {live(grid).shape for grid in seen[..., 0]} == {(1, 2)}
    assert set(seen[:, 0, :2].ravel()) == colours


@pytest.mark.parametrize("canvas", [4, 7])
def test_augmentation_treats_every_grid_of_a_task_alike(canvas):
    grid = np.array([[1, 2, 3], [0, 4, 5]])
    task = task_of((grid, grid[:1]), (grid, grid[:1]))
    both = {"symmetries": True, "colours": True}
    env = env_of(task, canvas=canvas, channels=CHANNELS[:3], augmentation=both)
    views = [
        [np.rot90(each[:, ::flip], turns) for each in (grid, grid[:1], grid, grid, grid[:1])]
        for turns in range(4)
        for flip in (1, -1)
    ]
    found, recolourings = set(), set()
    for seen in resets(*env, 200):
        # The black corner gives away the symmetry, and the working grid then the recolouring.
        working = live(seen[..., 0])
        (index,) = [i for i, view in enumerate(views) if np.array_equal(view[0] == 0, working == 0)]
        colours = working.ravel()[views[index][0].argsort(None)]
        assert len(set(colours)) == 6
        for channel, plain in enumerate(views[index]):
            assert np.array_equal(live(seen[..., channel]), colours[plain])
        assert (seen[..., 5:] == -1).all()
        found.add(index)
        recolourings.add(tuple(colours))
    assert len(found) == 8
    assert len(recolourings) > 150


def test_evaluation_leaves_out_the_training_options():
    options = (
        "env.start_grid=random",
        "env.augmentation.symmetries=true",
        "env.augmentation.colours=true",
    )
    (env, params), (eval_env, eval_params) = make_env(load_config(options))
    inputs = [pair.input for task in env.unwrapped.tasks for pair in task.demonstrations]
    reset = jax.jit(jax.vmap(lambda case: eval_env.reset(KEY, eval_params, case)[1].observation))
    assert np.array_equal(reset(np.arange(len(inputs)))[..., 0], inputs)
    assert {"next_obs", "episode_metrics"} <= jax.eval_shape(env.reset, KEY, params)[
        1
    ].extras.keys()


def test_an_operation_outside_the_subset_does_nothing():
    action = {"mode": "point", "operations": ["fill_3", "submit"]}
    env, params = env_of(task_of(([[1, 2]], [[3, 2]])), action=action)
    assert env.action_space(params).operations == (3, 34)
    timestep = play(env, params, point(Op.FILL + 3), point(Op.CLEAR, 0, 1))
    assert live(timestep.observation[..., 0]).tolist() == [[3, 2]]
    assert timestep.action_mask.shape == (2, 2, 2)


@pytest.mark.parametrize(("mode", "number"), [("point", 7 * 4 + 1), ("bbox", 7 * 16 + 1 * 4 + 1)])
def test_flat_actions_count_the_operation_slowest(mode, number):
    env, params = env_of(task_of(([[1, 2]], [[3, 2]])), mode=mode)
    timestep = play(FlatActions(env), params, number)
    assert live(timestep.observation[..., 0]).tolist() == [[1, 7]]
    assert timestep.action_mask.shape == (FlatActions(env).action_space(params).size,)
    assert not timestep.action_mask[number]  # The cell now has that colour.


def cells_changed(outcome, weights):
    return weights.success_bonus * (outcome.grid != outcome.previous_grid).sum()


def test_a_reward_function_replaces_the_formula():
    reward = {"function": "test_environment.cells_changed", "success_bonus": 2}
    env, params = make("Mini-easy", reward=reward)
    before = play(env, params).observation
    timestep = play(env, params, {"operation": 4, "selection": np.ones((5, 5), bool)})
    assert timestep.reward == 2 * (before != 4).sum() > 0


def test_the_sparse_reward_pays_for_a_right_submit_alone():
    env, params = short_env()
    params = params.replace(reward=make_env(load_config(["reward=sparse"]))[0][1].reward)
    assert play(env, params, point(Op.SUBMIT)).reward == 0
    timestep = play(env, params, point(Op.FILL + 3), point(Op.SUBMIT))
    assert timestep.extras["episode_metrics"]["episode_return"] == 10


def test_a_selection_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match="the canvas is 5 × 5"):
        play(*make("Mini-easy"), {"operation": 0, "selection": np.ones((1, 5), bool)})
