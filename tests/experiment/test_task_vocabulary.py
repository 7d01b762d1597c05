"""Other operations and another reward on env=arc_task, and weights that survive them."""

from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from running import QUIET, train
from tiny import write_tasks

from arcbase.agents.heads.action_scorer import shipped
from arcbase.envs import InputError, make_task_env
from arcbase.envs.arc_task.operations import Operations, action_names
from arcbase.envs.tasks.drawing import live
from arcbase.experiment import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.saved_policy import load_policy
from arcbase.experiment.launch.weights import initial_params

TASKS = {
    "a": {
        "train": [{"input": [[1, 0], [0, 0]], "output": [[0, 3], [0, 0]]}],
        "test": [{"input": [[1]]}],
    }
}


def push(grid, layer, direction):
    return jnp.roll(grid, direction, (0, 1)), layer


def fill(grid, layer, colour, least: Literal[1, 0.5], unused=None):
    return jnp.where(grid >= least, colour, grid), layer


def vast(grid, layer, colour, direction, size: Literal[1, 2]):
    return grid, layer


def short(outcome, weights):
    return outcome.reward - weights.progress_reward / 25 * outcome.steps


def two_numbers(outcome, weights):
    return jnp.ones(2)


PUSH, FILL = f"{__name__}.push", f"{__name__}.fill"


def test_a_minus_leaves_out_a_group_or_one_operation():
    names = Operations.of(["-paint red", "stamp", "paint", PUSH, "-stamp", f"-{PUSH} up"]).names
    assert (len(names), names[2], names[-1]) == (2 + 12 + 7, "erase", "push up right")
    assert not {"paint red", "push up"} & {*names}


def test_stored_names_give_the_same_operations_and_their_words_need_no_import():
    operations = Operations.of(["stamp", FILL, PUSH, f"-{FILL} red 1"])
    assert Operations.of(operations.stored) == operations
    assert action_names(operations.stored) == operations.names
    assert action_names(["gone.away left"])[2:] == ("away left",)


def test_an_operation_gets_its_arguments_and_a_reward_function_replaces_the_formula():
    own = [f"{PUSH} down", f"{PUSH} right", f"{FILL} green 0.5"]
    env, params = make_task_env(TASKS, operations=own, canvas=2, reward={"function": short})
    actions = np.array([*map(env.operations.names.index, ["look", "push right", "fill green 0.5"])])

    def play():
        start, _ = env.reset(jax.random.key(0), params)
        return jax.lax.scan(lambda x, a: env.step(x, a, params), start, actions)[1]

    steps = jax.device_get(jax.jit(play)())
    assert live(steps.observation["grids"][1, 0, ..., 0]).tolist() == [[0, 1], [0, 0]]
    half_way = 0.25 * (1 - np.log(2) / np.log(3))
    assert steps.reward == pytest.approx([-0.01, half_way - 0.02, 1.25 - half_way - 0.03])
    assert steps.extras["preview"].reward[[0, 1], actions[1:]] == pytest.approx(steps.reward[1:])
    assert steps.extras["outcome"]["metrics"]["episode_return"][-1] == pytest.approx(1.19)

    shares = env.action_space(params).usage(jnp.array([[1, 2], [3, 4]]))
    assert {name.removeprefix("operations/"): float(x) for name, x in shares.items()} == {
        "submit": 0,
        "look": 0.25,
        "push": 0.5,
        "fill": 0.25,
    }


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"operations": ["-paint"]}, r"\[all,-name\]"),
        ({"operations": ["paint", "-pant"]}, "Did you mean paint"),
        ({"operations": [f"{PUSH} rigt"]}, "push right"),
        ({"operations": [f"{__name__}.vast"]}, "160 operations"),
        ({"operations": ["paint"], "reward": {"function": two_numbers}}, "one number"),
        ({"operations": ["paint"], "reward": {"function": "math.sqrt"}}, "fails"),
        ({"operations": ["paint"], "reward": {"step_penalty": 1}}, "unknown key"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        make_task_env(TASKS, **settings)


def rows_by_name(params, names):
    """All that belongs to each action, as one row."""
    torso = params["params"]["torso"]
    layers = (x for name, x in torso.items() if name.startswith("Dense"))
    head = next(x for x in layers if len(x["bias"]) == len(names))
    parts = torso["Embed_0"]["embedding"], torso["actions"][0], head["kernel"].T, head["bias"]
    return dict(zip(names, np.column_stack(parts), strict=True))


def assert_matched(before, after):
    neutral = np.mean([*before.values()][2:], 0)
    assert after.keys() - before.keys() and before.keys() - after.keys()
    for name, row in after.items():
        np.testing.assert_allclose(row, before.get(name, neutral), atol=1e-6, err_msg=name)


def test_the_shipped_weights_go_to_the_operations_of_their_names():
    own = f"env.operations=[turn,{PUSH},paint,-erase]"
    agent = prepare(
        load_config(["experiment=task_policy", "env.scenario.name=Mini-easy", own])
    ).agent
    params = jax.jit(agent.init_params)(jax.random.key(0))
    before = rows_by_name(shipped()["params"], shipped()["actions"].split("\n"))
    assert_matched(before, rows_by_name(jax.device_get(params), agent.spec.action_space.names))


@pytest.mark.slow
def test_a_runs_weights_go_to_as_many_other_operations_by_name(tmp_path):
    given = "env=arc_task", "agent=frozen", "agent.untrained=true", "network.reads=[grids]"
    given += "env.scenario.name=Custom", f"env.scenario.path={write_tasks(tmp_path / 't', TASKS)}"
    given += "env.canvas=5", "network.width=16", *QUIET
    train(*given, "env.operations=[stamp]", f"run_dir={tmp_path}/run")

    def rows(operations):
        setup = prepare(load_config([*given, f"env.operations={operations}"]))
        params = jax.tree.map(lambda x: x[0], initial_params(setup, f"{tmp_path}/run"))
        return rows_by_name(params, setup.agent.spec.action_space.names)

    assert_matched(rows("[stamp]"), rows("[stamp on foreground,erase,stamp]"))
    _, setup, _, params = load_policy(
        f"{tmp_path}/run", ["env.operations=[erase,stamp on foreground]"]
    )
    assert_matched(rows("[stamp]"), rows_by_name(params[0], setup.agent.spec.action_space.names))
