"""No default loses a right answer: not the canvas, the step limit or the context's slots."""

import json
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from reference import padded
from running import QUIET, train
from tiny import pair, write_tasks

from arcbase.agents import Agent
from arcbase.agents.heads.painting import size_of
from arcbase.agents.in_context.reader import largest_side
from arcbase.envs import Op, make
from arcbase.envs.tasks.files import parse_task
from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment import api, load_config
from arcbase.experiment.launch.prepare import prepare

HIDDEN = "env.observation_wrappers.answer_grid=false"
PLAYERS = "point", "bbox", "mask"
FIXED = "level1_instances", "level2_instances", "new_instances", "new_compositions", "new_families"
# These share a default canvas for their answers. Every other bundled set is part of one.
SMALL = "Mini-all", *(f"Generated-{name}" for name in FIXED)
LARGE = "AGI2-all", "AGI1-all"


def custom(folder, tasks):
    return "env.scenario.name=Custom", f"env.scenario.path={write_tasks(folder / 'tasks', tasks)}"


def cell_by_cell(space, observation, mask, target):
    """Resizes, fills the first wrong cell, or submits."""
    grid, last = observation[..., 0], size_of(target) - 1
    wrong = (grid != target).ravel()
    resizing = (size_of(grid) - 1 != last).any()
    row, column = jnp.where(resizing, last, jnp.stack(jnp.divmod(wrong.argmax(), len(grid))))
    edit = jnp.where(resizing, Op.RESIZE, target[row, column].astype(int))
    action = {"operation": jnp.where(wrong.any(), edit, Op.SUBMIT)}
    if hasattr(space, "coordinates"):
        return action | dict(zip(space.coordinates, (row, column) * 2, strict=False))
    return action | {"selection": jnp.zeros(grid.shape, bool).at[row, column].set(True)}


@jax.jit(static_argnums=(0, 1), compiler_options={"xla_backend_optimization_level": 2})
def submitted_right(env, oracle, params, indices, targets):
    def episode(given):
        def step(now):
            seen = now[1].observation, now[1].action_mask
            return env.step(now[0], oracle(env.action_space(params), *seen, given[1]), params)

        first = env.reset(jax.random.key(0), params, given[0])
        end = jax.lax.while_loop(lambda now: ~now[1].last(), step, first)[1]
        return (end.observation[..., 0] == given[1]).all() & ~end.truncated

    return jax.lax.map(episode, (indices, targets))


@cache
def tasks_of(names):
    """Each once, since the sets overlap."""
    tasks = (task for name in names for task in load_scenario(Scenario(name=name)))
    return [*{str([pair.output.tolist() for pair in task.tests]): task for task in tasks}.values()]


def assert_all_answered(player, names):
    own = "agent=random", HIDDEN, f"env.action.mode={player}", "env.scenario.name=Mini-easy"
    setup, tasks = prepare(load_config(own)), tasks_of(names)
    canvas = setup.env.canvas_for(tasks, [Scenario(name=name) for name in names])  # the least given
    env, params = setup.env.for_evaluation(tasks, canvas)
    targets = np.int8([padded(test.output, canvas) for task in tasks for test in task.tests])
    indices = np.array(env.test_episodes())
    assert np.asarray(submitted_right(env, cell_by_cell, params, indices, targets)).all()


@pytest.mark.slow
@pytest.mark.parametrize("player", PLAYERS)
@pytest.mark.parametrize("names", [SMALL, LARGE], ids=["5", "30"])
def test_an_agent_that_is_handed_the_outputs_answers_every_bundled_set(names, player):
    assert_all_answered(player, names)


@pytest.mark.slow
@pytest.mark.parametrize("player", PLAYERS)
def test_an_agent_that_is_handed_the_outputs_answers_conceptarc(player, data):
    assert_all_answered(player, ("Concept-all",))


@pytest.mark.parametrize(
    ("overrides", "training", "tests"),
    [
        ("env.scenario.name=Mini-all", (5, 150), (30, 902)),
        ("env.scenario.name=Mini-all network=mlp network.dense=[2]", (5, 150), (5, 150)),
        ("env.scenario.name=AGI1-60c09cac", (8, 150), (30, 902)),
        ("env.scenario.name=AGI1-60c09cac network=mlp network.dense=[2]", (30, 902), (30, 902)),
        ("env.scenario.name=AGI1-60c09cac env.canvas=8 env.max_episode_steps=9", (8, 9), (8, 9)),
        (
            "env.scenario.name=AGI1-60c09cac agent=in_context_ppo network.depth=1",
            (8, 66),
            (10, 102),
        ),
    ],
)
def test_the_canvas_and_the_step_limit_leave_room_for_any_answer(overrides, training, tests):
    setup = prepare(load_config([HIDDEN, *overrides.split()]))
    envs = setup.parts.env, setup.solver.player(setup.scored.tasks[0]).env
    assert [(env.describe()["canvas"], env.max_episode_steps) for env in envs] == [training, tests]


def test_the_bare_environment_has_steps_for_every_cell():
    assert make({"train": [pair([[0]], [[1] * 30] * 30)]})[0].max_episode_steps == 902


@pytest.mark.slow
def test_an_outside_agent_paints_900_cells_of_an_answer_larger_than_any_that_it_sees(tmp_path):
    def agent(seen):
        row, column = divmod(seen.step - 1, 30)
        if seen.attempt == 2 or row == 30:
            return "submit"
        return f"fill_7 {row} {column}" if seen.step else "resize 29 29"

    tasks = {"a": {"train": [pair([[1]], [[7]])], "test": [pair([[2]], [[7] * 30] * 30)]}}
    summary = api.score_agent(agent, "mine", tmp_path / "run", custom(tmp_path, tasks))
    assert (summary["test_accuracy"], summary["unread_actions"]) == (1, 0)


def doubled(grid):
    return pair(grid.tolist(), grid.repeat(2, 0).repeat(2, 1).tolist())


def test_the_in_context_policy_gets_room_for_each_size_that_it_can_predict():
    task = {"train": [doubled(np.ones((2, 3), int))], "test": [{"input": [[1] * 4] * 5}]}
    # The output's width is three times the input's height, which would make 15.
    assert largest_side(parse_task("a", task, "a")) == 15


@pytest.mark.slow
def test_the_in_context_policy_reads_a_sixth_demonstration_and_outgrows_them_all(tmp_path):
    """Only the last demonstrations show what becomes of red. Each output is a row longer."""
    rng = np.random.default_rng(0)

    def recoloured(colours, side):
        grid = rng.choice(colours, (side, side))
        output = np.pad(np.where(grid == 2, 7, grid), ((0, 1), (0, 0)))
        return pair(grid.tolist(), output.tolist())

    pairs = [recoloured([1, 3], 3) for _ in range(5)] + [recoloured([1, 2], 3) for _ in range(3)]
    task = {"train": pairs, "test": [recoloured([1, 2], 4)]}
    given = "experiment=in_context", *custom(tmp_path, {"a": task}), *QUIET
    assert train(*given, f"run_dir={tmp_path}/run")["test_accuracy"] == 1
    ((first, _),) = api.load_run(tmp_path / "run").solve(task)
    assert first.tolist() == task["test"][0]["output"]


class Coin(Agent):
    """Paints the first cell 1 if greedy, and else at random; and submits."""

    ignores_canvas = True

    def play(self, params, observation, action_mask, key, greedy):
        colour = 1 if greedy else jax.random.randint(key, (len(observation),), 2, 10)
        operation = jnp.where(observation[:, 0, 0, 0] == 0, colour, Op.SUBMIT)
        return {"operation": operation, "row": 0 * operation, "column": 0 * operation}


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["greedy", "sample"])
def test_the_evaluations_policy_makes_the_first_attempt(policy, tmp_path):
    tasks = {"a": {"train": [pair([[0, 0]], [[1, 0]])], "test": [pair([[0]], [[1]])] * 12}}
    given = "agent=random", "agent._target_=test_answers.Coin", HIDDEN, "env.canvas=2", *QUIET
    given += "arch.total_timesteps=1", f"evaluation.policy={policy}"
    summary = train(*given, *custom(tmp_path, tasks), f"run_dir={tmp_path}/run")
    assert summary["test_accuracy"] == (policy == "greedy")
    answers = json.loads((tmp_path / "run/submission.json").read_text())["a"]
    assert any(each["attempt_1"] != each["attempt_2"] for each in answers)
    # Its samples are the same behind another task, and on two threads.
    tasks["0"] = {"train": [pair([[0]], [[2]])] * 3, "test": [pair([[0]], [[1]])]}
    train(*given, *custom(tmp_path, tasks), "arch.num_workers=2", f"run_dir={tmp_path}/more")
    assert json.loads((tmp_path / "more/submission.json").read_text())["a"] == answers


@pytest.mark.slow
def test_episodes_that_take_over_the_rows_of_ended_ones_score_as_in_whole_batches(
    tmp_path, monkeypatch
):
    class Counting(Agent):
        """Lowers the first cell by one, and submits at 0. At 9 it loops."""

        def play(self, params, observation, action_mask, key, greedy):
            first = observation[:, 0, 0, 0].astype(int)
            operation = jnp.select([first == 0, first == 9], [Op.SUBMIT, 9], first - 1)
            return {"operation": operation, "row": 0 * first, "column": 0 * first}

    starts = np.random.default_rng(0).integers(10, size=37)
    tasks = {"a": {"train": [pair([[int(start)]], [[0]]) for start in starts]}}
    own = prepare(load_config(["agent=random", *custom(tmp_path, tasks)])).evaluator
    own = type(own)(**vars(own) | {"agent": Counting(**vars(own.agent))})
    monkeypatch.setattr(type(own), "_batch_size", lambda *_: 8)
    for record in (False, True):
        played = [*own.play_these({}, 0, np.arange(37), ["a"] * 37, True, record)]
        order, metrics, ends = jax.tree.map(lambda *x: np.concatenate(x), *(e[:3] for e in played))
        assert sorted(order) == [*range(37)]
        loops = starts[order] == 9
        assert (metrics["episode_length"] == np.where(loops, 150, starts[order] + 1)).all()
        assert (metrics["no_ops"] == 150 * loops).all() and (ends.ravel() == 9 * loops).all()
