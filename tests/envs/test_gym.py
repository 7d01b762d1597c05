import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from arcbase.envs import InputError, Op, create_jumanji_env, make, make_env, to_gymnasium
from arcbase.experiment.launch.composition import load_config

pytestmark = pytest.mark.filterwarnings("ignore:.*infinity")

TWO = "env.context.train.contexts={a:{length:3},b:{length:4}}"


def adapter(overrides):
    return to_gymnasium(*make_env(load_config(overrides.split()))[0])


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"env.action.mode={mode}" for mode in ("point", "bbox", "mask")),
        "env=corridor",
        f"env=corridor {TWO} env.context.dict_observation_space=true",
        "env=cartpole env.context.train.ranges={gravity:[5,15]}",
        pytest.param("env=ant", marks=pytest.mark.slow),
    ],
)
def test_check_env_passes(overrides):
    check_env(adapter(overrides), skip_render_check=True)


@pytest.mark.parametrize("name", ["TSP-v1", "Knapsack-v1", "Maze-v0"])
def test_check_env_passes_on_jumanji(name):
    check_env(create_jumanji_env(name), skip_render_check=True)


def test_an_operation_is_its_place_among_those_allowed_and_bad_steps_are_refused():
    env = to_gymnasium(*make("Mini-easy", mode="point", operations=[7, Op.SUBMIT]))
    env.reset(options={"episode_index": 3})
    assert env.step({"operation": 0, "row": 1, "column": 2})[0][1, 2] == 7
    with pytest.raises(InputError, match="is not in"):
        env.step({"operation": 0, "row": 5, "column": 0})
    assert env.step({"operation": 1, "row": 0, "column": 0})[2:4] == (True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step({"operation": 1, "row": 0, "column": 0})
    with pytest.raises(InputError, match="from 0 to 11"):
        env.reset(options={"episode_index": 12})


def test_resets_take_the_contexts_in_turn():
    env = adapter(f"env=corridor {TWO}")
    env.reset(options={"case": 0})
    assert [env.reset()[1]["context"]["length"] for _ in range(4)] == [4, 3, 4, 3]
