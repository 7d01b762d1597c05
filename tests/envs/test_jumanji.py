import itertools
import math
import sys

import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from running import QUIET, train

from arcbase.envs import InputError, create_jumanji_env, make_env
from arcbase.envs.jumanji.build import JumanjiConfig, _build
from arcbase.envs.jumanji.solvers import best_packing, shortest_tour
from arcbase.envs.registry import parse_env
from arcbase.experiment.launch.composition import load_config

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*infinity")]


def tour_length(cities):
    return sum(math.dist(a, b) for a, b in zip(cities, [*cities[1:], cities[0]], strict=True))


def brute_tour(cities):
    return min(tour_length([cities[0], *rest]) for rest in itertools.permutations(cities[1:]))


def brute_packing(weights, values, budget):
    subsets = np.array([*itertools.product([0, 1], repeat=len(weights))])
    return (subsets @ values)[subsets @ weights <= budget].max()


def play(env, choose):
    first, info = env.reset(seed=0)
    while "episode" not in info:
        *_, terminated, truncated, info = env.step(choose(info["action_mask"]))
    return first, terminated, truncated, info


@pytest.mark.parametrize("size", [2, 7])
def test_held_karp_agrees_with_brute_force(size):
    instances = np.random.default_rng(size).random((8, size, 2))
    wanted = [brute_tour(cities.tolist()) for cities in instances]
    assert jax.jit(jax.vmap(shortest_tour))(instances) == pytest.approx(np.array(wanted), abs=1e-5)


@pytest.mark.parametrize("size", [2, 7])
def test_the_knapsack_solver_agrees_with_brute_force(size):
    weights, values = np.random.default_rng(size).random((2, 20, size))
    budgets = np.linspace(0, size, 20)  # from nothing fitting to everything
    wanted = np.array([*map(brute_packing, weights, values, budgets)])
    assert jax.jit(jax.vmap(best_packing))(weights, values, budgets) == pytest.approx(
        wanted, abs=1e-5
    )


def test_a_tour_is_measured_against_the_best_and_an_incomplete_one_never_scores():
    env = create_jumanji_env("TSP-v1", {"num_cities": 6})
    check_env(env, skip_render_check=True)
    first, terminated, truncated, info = play(env, np.argmax)
    cities = ((first[:12] + 2) / 4).reshape(6, 2).tolist()
    assert (terminated, truncated, info["episode"]["l"]) == (True, False, 6)
    assert info["tour_length"] == pytest.approx(tour_length(cities)) == -info["episode"]["r"]
    assert info["optimal_tour_length"] == pytest.approx(brute_tour(cities))
    assert info["approximation_ratio"] == pytest.approx(brute_tour(cities) / tour_length(cities))

    *_, info = play(env, lambda mask: 0)
    assert (info["episode"]["l"], info["tour_complete"], info["approximation_ratio"]) == (
        2,
        False,
        0,
    )
    assert info["tour_length"] == pytest.approx(6 * math.sqrt(2)) == -info["episode"]["r"]


def test_a_packing_is_measured_against_the_best():
    first, *_, info = play(create_jumanji_env("Knapsack-v1", {"total_budget": 2}), np.argmax)
    weights, values = ((first[:20] + 2) / 4).reshape(2, 10)
    assert info["optimal_value"] == pytest.approx(brute_packing(weights, values, 2))
    assert info["approximation_ratio"] == pytest.approx(
        info["episode"]["r"] / info["optimal_value"]
    )


@pytest.mark.parametrize(
    ("name", "size"), [("TSP-v1", {"num_cities": 15}), ("Knapsack-v1", {"num_items": 31})]
)
def test_past_the_solvers_limit_the_ratio_is_left_out_with_a_notice(name, size):
    with pytest.warns(UserWarning, match="approximation_ratio are left out"):
        env, params = make_env({"env": {"name": "jumanji", "id": name, **size}})[1]
    metrics = jax.eval_shape(env.reset, jax.random.key(0), params)[1].extras["episode_metrics"]
    assert not [key for key in metrics if "optimal" in key or "ratio" in key]


def test_a_constant_maze_has_one_layout_and_a_way_through_and_running_out_of_steps_truncates():
    size = {"num_rows": 6, "num_cols": 7}
    constant = create_jumanji_env("Maze-v0", size | {"constant_maze": True})
    assert np.array_equal(constant.reset(seed=0)[0], constant.reset(seed=1)[0])
    walls, reached, target = constant.reset()[0].reshape(3, 6, 7) > 0
    for _ in range(walls.size):
        padded = np.pad(reached, 1)
        reached |= (
            padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]
        ) & ~walls
    assert (reached & target).any()
    _, terminated, truncated, info = play(constant, lambda mask: 0)
    assert (terminated, truncated, info["solved"], info["episode"]["l"]) == (False, True, False, 42)

    varied = create_jumanji_env("Maze-v0", size)
    assert not np.array_equal(varied.reset(seed=0)[0], varied.reset(seed=1)[0])


def test_another_id_runs_with_a_warning_and_its_mask():
    with pytest.warns(UserWarning, match="Minesweeper-v0 has no extra metrics"):
        env = create_jumanji_env("Minesweeper-v0")
    env.reset(seed=0)
    assert np.flatnonzero(env.step(23)[-1]["action_mask"] == 0).tolist() == [23]


def test_masks_of_an_actions_parts_are_combined():
    with pytest.warns(UserWarning, match="no extra metrics"):
        env, params = make_env(load_config(["env=jumanji", "env.id=Cleaner-v0"]))[1]
    state, timestep = jax.jit(env.reset)(jax.random.key(0), params)
    rows = np.array(state.inner.observation.action_mask)  # three agents, with four moves each
    assert timestep.action_mask.tolist() == [*map(all, itertools.product(*rows))]
    assert not rows.all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("TSP-v2", "Did you mean TSP-v1"),
        ("SearchAndRescue-v0", "not supported: they are not discrete"),
        ("JobShop-v0", "not supported: there are"),
    ],
)
def test_an_id_that_cannot_work_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        create_jumanji_env(name)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jumanji", None)
    _build.cache_clear()
    with pytest.raises(InputError, match=r"pip install '\.\[jumanji\]'"):
        make_env(load_config(["env=jumanji"]))


def test_the_defaults_for_gymnasium_are_those_of_the_yaml():
    assert parse_env(load_config(["env=jumanji"]))[0] == JumanjiConfig(id="TSP-v1")


def test_a_run_honours_the_mask_and_reports_the_ratio(tmp_path):
    settings = "env=jumanji", "agent=random", "arch.total_timesteps=1", "arch.num_evaluation=1"
    scores = train(*settings, "evaluation.episodes=1", *QUIET, f"run_dir={tmp_path}")
    assert scores["tour_complete"] == 1
    assert scores["optimal_tour_length"] < scores["tour_length"]
    assert scores["tour_length"] == pytest.approx(-scores["episode_return"])
    assert 0.7 < scores["approximation_ratio"] < 1


def test_the_step_limit_of_another_id_is_said():
    with pytest.warns(UserWarning, match=r"cut at 1,000 steps, which env\.max_episode_steps sets"):
        make_env({"env": {"name": "jumanji", "id": "Game2048-v1"}})


def test_a_step_limit_above_jumanjis_own_holds():
    with pytest.warns(UserWarning, match="cut at 25 steps"):  # Jumanji's limit is 20.
        env = create_jumanji_env("RubiksCube-partly-scrambled-v0", {"max_episode_steps": 25})
    assert play(env, lambda mask: 0)[-1]["episode"]["l"] == 25
