"""`pixi run test-sb3` runs these, in an environment that has Stable-Baselines3."""

import pytest
from stable_baselines3.common.env_checker import check_env

from arcbase.envs import FlatActions, make, make_env, to_gymnasium
from arcbase.experiment.launch.composition import load_config

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # advice on SB3's own policies


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"env.action.mode={mode}" for mode in ("point", "bbox", "mask")),
        *(f"env=jumanji env.id={name}" for name in ("TSP-v1", "Knapsack-v1", "Maze-v0")),
        "env=corridor",
        "env=cartpole env.context.train.ranges={gravity:[5,15]} "
        "env.context.dict_observation_space=true",
        "env=ant",
    ],
)
def test_check_env_passes(overrides):
    check_env(to_gymnasium(*make_env(load_config(overrides.split()))[0]))


def test_check_env_passes_on_flat_arc_actions():
    arc, params = make("Mini-easy", mode="point")
    check_env(to_gymnasium(FlatActions(arc), params))
