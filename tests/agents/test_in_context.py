"""The in-context policy: what its prediction depends on, and its presets."""

import json

import jax
import numpy as np
import pytest
from flax import serialization
from running import QUIET, assert_same_run, saved_arrays, train
from tiny import write_tasks

from arcbase.agents.heads.painting import certain, likeliest
from arcbase.agents.in_context.agent import WEIGHTS
from arcbase.agents.in_context.symmetries import best_supported, through_each
from arcbase.envs import InputError
from arcbase.envs.tasks.files import Pair, Task
from arcbase.experiment.commands import replay
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare

pytestmark = pytest.mark.slow

SMALL = "network.width=12", "network.depth=1", "network.fitted_heads=1", "network.rounds=1"
RULES = {
    "mirror": np.fliplr,
    "flip": np.flipud,
    "recolour": lambda grid: np.where(grid == 2, 7, grid),
}
GRIDS = np.random.default_rng(0).integers(5, size=(5, 5, 5))


def task(rule, grids=GRIDS):
    pairs = [{"input": grid.tolist(), "output": rule(grid).tolist()} for grid in grids]
    return {"train": pairs[1:], "test": pairs[:1]}


def custom(folder, tasks):
    path = write_tasks(folder / "tasks", tasks)
    return "env.scenario.name=Custom", f"env.scenario.path={path}", f"run_dir={folder}/run", *QUIET


def observation(rule, order=(1, 2, 3, 4), canvas=5, slots=4):
    """The working grid, the input, and the demonstrations in that order."""
    grids = [GRIDS[0], GRIDS[0], *(grid for i in order for grid in (GRIDS[i], rule(GRIDS[i])))]
    spare = (0, canvas - 5), (0, canvas - 5), (0, 2 * (slots - len(order)))
    return np.pad(np.stack(grids, -1), spare, constant_values=-1).astype(np.int8)


@pytest.fixture(scope="module")
def agent():
    return prepare(load_config(["experiment=in_context"])).agent


@pytest.fixture(scope="module")
def read(agent):
    params, compiled = agent.init_params(jax.random.key(0)), jax.jit(agent.read)
    return lambda *observations: compiled(params, np.stack(observations))


def test_one_input_gets_the_output_of_whichever_task_is_demonstrated(read):
    predicted = likeliest(read(*map(observation, RULES.values())))
    np.testing.assert_array_equal(predicted, [rule(GRIDS[0]) for rule in RULES.values()])


def test_the_order_of_demonstrations_and_the_working_grid_change_no_prediction(read):
    plain, edited = observation(np.rot90), observation(np.rot90)
    edited[..., 0] = 9
    chances = np.exp(read(plain, observation(np.rot90, (4, 2, 1, 3)), edited).colours)
    np.testing.assert_allclose(chances[1:], chances[[0, 0]], atol=0.01)


def test_a_larger_canvas_and_empty_slots_change_no_prediction(read):
    rules = np.fliplr, np.fliplr, np.rot90  # A large canvas reads a repeated row once.
    small = read(*map(observation, rules))
    large = read(*(observation(rule, canvas=11, slots=5) for rule in rules))
    np.testing.assert_allclose(np.exp(large.colours[:, :5, :5]), np.exp(small.colours), atol=0.02)
    assert ((likeliest(large) >= 0).sum((1, 2)) == 25).all()


def test_the_symmetries_are_undone_before_they_vote():
    def copy_the_input(observation):
        prediction = certain(observation[..., 1])
        return prediction._replace(colours=prediction.colours.clip(-5))

    observations = np.full((2, 5, 5, 4), -1, np.int8)
    observations[0, :2, :4, 1], observations[1, :5, :3, 1] = GRIDS[0, :2, :4], GRIDS[1, :, :3]
    each = jax.jit(lambda x: through_each(copy_the_input, x))(observations)
    np.testing.assert_array_equal(
        jax.vmap(likeliest)(each), observations[:, None, ..., 1].repeat(8, 1)
    )


def test_the_symmetries_vote_for_the_grid_that_most_of_them_predict():
    each = certain(GRIDS[[0, 1, 2, 1]])
    winner = best_supported(each._replace(colours=each.colours.clip(-5)))
    np.testing.assert_array_equal(winner.colours.argmax(-1), GRIDS[1])


def test_the_shipped_policy_answers_new_tasks(tmp_path):
    tasks = {name: task(rule) for name, rule in RULES.items()}
    tasks["flip"]["test"][0]["output"] = [[1]]  # It answers from the demonstrations even so.
    summary = train("experiment=in_context", *custom(tmp_path, tasks))
    scores = {name: own["test_accuracy"] for name, own in summary["per_task"].items()}
    assert scores == {"flip": 0, "mirror": 1, "recolour": 1}
    assert (summary["tasks_seen"], summary["truncation_rate"]) == ([], 0)
    answers = json.loads((tmp_path / "run" / "submission.json").read_bytes())["flip"][0]
    assert answers["attempt_1"] == np.flipud(GRIDS[0]).tolist()
    assert (np.array(answers["attempt_1"]) != answers["attempt_2"]).sum() == 1
    replay.main([str(tmp_path / "run"), "--episodes=1"])
    assert {file.suffix for file in (tmp_path / "run" / "replays").iterdir()} == {".png", ".gif"}


@pytest.mark.parametrize(
    ("shape", "bound", "side"), [((2, 2), 30, 5), ((3, 4), 30, 10), ((3, 4), 7, 7)]
)
def test_an_answer_gets_one_of_a_few_canvases_with_room_for_its_size(shape, bound, side, agent):
    one, two, new = (np.ones(each, np.int8) for each in ((1, 1), (2, 2), shape))
    doubling = Task("doubling", (Pair(one, two),), (Pair(new, None),))
    assert agent.answer_side(doubling, bound) == side


def test_the_shipped_weights_are_small_and_finite():
    content = WEIGHTS.read_bytes()
    assert len(content) <= 5e6
    assert all(
        np.isfinite(x).all() for x in jax.tree.leaves(serialization.msgpack_restore(content))
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("network.depth=2", "agent.pretrained=false"),
        ("network.width=50", "multiple of 12"),
        ("network=cells", "network=in_context"),
        ("env.observation_wrappers.answer_grid=true", "answer_grid"),
        ("env.observation_wrappers.task_index=true", "task_index"),
    ],
)
def test_settings_that_cannot_work_are_refused(mistake, message):
    with pytest.raises(InputError, match=message):
        prepare(load_config(["experiment=in_context", mistake]))


@pytest.mark.parametrize("preset", ["in_context_finetune", "in_context_finetune_ppo"])
def test_test_time_training_learns_from_the_demonstrations_and_not_the_test_output(
    preset, tmp_path
):
    true = task(RULES["recolour"], GRIDS[:, :3, :3])
    noisy = true | {"test": [true["test"][0] | {"output": [[9] * 20] * 7}]}
    settings = *SMALL, "agent.pretrained=false", "agent.vote_symmetries=false", "env.test_canvas=3"
    settings += ("arch.total_timesteps=800",) * ("ppo" in preset)
    summary, other = (
        train(f"experiment={preset}", *settings, *custom(folder, {"a": own}))
        for folder, own in ((tmp_path, true), (tmp_path / "noisy", noisy))
    )
    assert other["test_accuracy_2"] == 0
    assert_same_run(tmp_path / "run", tmp_path / "noisy/run")
    assert len({path.read_bytes() for path in tmp_path.rglob("submission.json")}) == 1
    assert (summary["test_accuracy"], summary["tasks_seen"]) == (1, ["a"])
    assert np.any(saved_arrays(tmp_path / "run")["agent.params.params.sharpness"] != 0)
