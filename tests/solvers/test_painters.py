"""The painters' parts, on grids small enough to follow by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from reference import padded

from arcbase.agents.heads import painting
from arcbase.envs import make
from arcbase.envs.settings import find_target
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import Builder, Saved, prepare
from arcbase.experiment.storage.migrations import migrated_config
from arcbase.solvers.painters import colourings, rules
from arcbase.solvers.painters.features import hand_made_features

GRID = np.array([[1, 0, 2], [1, 3, 0]])


def on_canvas(*grids):
    return jnp.array([padded(np.array(grid), 4) for grid in grids], jnp.int8)


@pytest.fixture(scope="module")
def features():
    grids = on_canvas(GRID, [[0, 4, 5], [6, 0, 7]])
    return jax.device_get(jax.jit(hand_made_features)(grids[..., None]))


@pytest.mark.parametrize(
    "wanted",
    [
        GRID[:, ::-1],
        np.roll(GRID, 1, 1),
        [[1, 0, 0], [1, 3, 2]],  # after gravity
        [[1, 1, 1], [1, 1, 1]],  # the commonest colour
        [[0, 1, 1], [0, 1, 3]],  # the first colour to the left
    ],
)
def test_some_colouring_offers_each_simple_rearrangement(wanted, features):
    assert (features.colourings[0, :2, :3] == np.array(wanted)[..., None]).all((0, 1)).any()


def test_sizes_start_with_the_inputs_own_then_turned_then_doubled_up_to_the_canvas(features):
    assert features.sizes[0, :, :3].T.tolist() == [[2, 3], [3, 2], [4, 4]]


def test_regions_do_not_join_diagonally():
    areas = np.asarray(jax.jit(colourings.regions)(on_canvas(GRID)[0])).sum(-1)
    assert areas[:2, :3].tolist() == [[2, 1, 1], [2, 1, 1]]


def test_a_list_of_rules_learns_a_mirror_without_seeing_the_other_grids_output(features):
    targets = on_canvas(GRID[:, ::-1], [[5, 4, 0], [7, 0, 6]])
    improve = jax.jit(rules.improve, static_argnums=4)
    lists = improve(rules.no_rules(2), features, targets.at[1].set(-1), jax.random.key(0), 4)
    predicted = np.argmax(jax.jit(rules.predict)(lists, features), -1)
    assert lists.cost[0] == 0
    assert np.array_equal(predicted[:, :2, :3], targets[:, :2, :3])


def test_the_runner_up_changes_the_least_certain_cell():
    prediction = painting.certain(on_canvas(GRID))
    doubt = jnp.log(jnp.zeros(10).at[3].set(0.6).at[8].set(0.4))
    prediction = prediction._replace(colours=prediction.colours.at[0, 1, 1].set(doubt))
    assert np.array_equal(painting.likeliest(prediction), on_canvas(GRID))
    assert np.array_equal(painting.runner_up(prediction), on_canvas([[1, 0, 2], [1, 8, 0]]))


def test_a_painting_resizes_fills_and_submits(tmp_path):
    path, wanted = tmp_path / "task.json", on_canvas([[1, 5, 2], [1, 3, 0], [0, 4, 0]])
    path.write_text(f'{{"train": [{{"input": {GRID.tolist()}, "output": [[0]]}}]}}')
    settings = {"mode": "point", "operations": ["fill", "resize", "submit"], "canvas": 4}
    env, params = make("Custom", path=path, **settings)

    @jax.jit
    def step(state):
        seen, mask = (x[None] for x in env.observe(state, params))
        action = painting.next_stroke(env.action_space(params), wanted, seen[..., 0], mask)
        return env.step(state, jax.tree.map(lambda x: x[0], action), params)

    state, endings = env.reset(jax.random.key(0), params)[0], []
    for _ in range(4):
        state, timestep = step(state)
        endings.append(bool(timestep.last()))
    assert endings == [False, False, False, True]
    assert np.array_equal(timestep.observation[..., 0], wanted[0])


@pytest.mark.parametrize(
    ("command", "paints", "ignores_canvas"),
    [
        ("experiment=heldout_ppo", True, True),
        ("experiment=heldout_pqn arch.own_size=false", True, False),
        ("experiment=heldout_vectors", True, False),
        ("experiment=heldout_ppo network=cells", False, True),
    ],
)
def test_a_learner_is_its_own_class_and_paints_if_its_model_does(command, paints, ignores_canvas):
    values = load_config([*command.split(), "env.scenario.name=Mini-single_easy"])
    builder = Builder.of(values, Saved())
    agent = builder.agent(builder.env.for_training(builder.env.training_tasks(), 5))
    assert type(agent) is find_target("agent", values["agent"])
    assert (agent.ranks_outcomes, agent.ignores_canvas) == (paints, ignores_canvas)
    assert agent.describe() == ({"hand_made_features": True} if paints else {})


@pytest.mark.parametrize("test_canvas", [30, None])
def test_a_stored_painter_of_mini_arc_keeps_the_shape_of_its_weights(test_canvas):
    config = load_config(["agent=imitation", "env.scenario.name=Mini-easy"])
    agent = prepare(
        migrated_config(config | {"env": config["env"] | {"test_canvas": test_canvas}})
    ).agent
    assert jax.eval_shape(agent.init_params, jax.random.key(0))["params"]["size"].shape == (2, 16)
