import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env

from arcbase.envs import (
    InputError,
    Op,
    create_jumanji_env,
    make,
    make_env,
    to_gymnasium,
)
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


def with_cleanrl_wrappers(env):
    """As in CleanRL's ppo_continuous_action.py."""
    env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(env))
    if isinstance(env.action_space, gymnasium.spaces.Box):
        env = wrappers.ClipAction(env)
    env = wrappers.NormalizeObservation(env)
    env = wrappers.TransformObservation(env, lambda x: x.clip(-10, 10), env.observation_space)
    return wrappers.TransformReward(wrappers.NormalizeReward(env), lambda r: np.clip(r, -10, 10))


@pytest.mark.parametrize(
    "overrides",
    [
        "env.action.mode=point",
        f"env=corridor {TWO} env.context.dict_observation_space=true",
        pytest.param("env=ant", marks=[pytest.mark.slow, pytest.mark.exhaustive]),
    ],
)
def test_cleanrls_wrappers_record_episodes_in_a_sync_vector(overrides):
    limited = f"{overrides} env.max_episode_steps=2"
    envs = gymnasium.vector.SyncVectorEnv([lambda: with_cleanrl_wrappers(adapter(limited))])
    envs.reset(seed=0)
    envs.action_space.seed(0)
    info = [envs.step(envs.action_space.sample())[-1] for _ in range(2)][-1]
    assert info["episode"]["l"] == [2]
    assert info["episode"]["r"] == pytest.approx(info["episode_return"], abs=1e-5)
    assert "t" in info["episode"]


@pytest.mark.parametrize("key", [None, "episode", "statistics"])
def test_a_vector_has_episodes_with_or_without_a_recorder(key):
    envs = gymnasium.vector.SyncVectorEnv([lambda: adapter("env=corridor env.length=2")])
    envs = wrappers.vector.RecordEpisodeStatistics(envs, stats_key=key) if key else envs
    envs.reset(seed=0)
    episode = envs.step(np.array([1]))[-1]["episode"]
    assert (episode["r"], episode["l"], "t" in episode) == ([1], [1], key == "episode")


ASYNC = """
import gymnasium, numpy as np, pytest
from arcbase.envs import make, to_gymnasium

def arc():
    return to_gymnasium(*make("Mini-easy", mode="point", operations=["submit"]))

if __name__ == "__main__":
    arc().reset()
    envs = gymnasium.vector.AsyncVectorEnv([arc, arc])
    for vector in (envs, gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)):
        vector.reset(seed=0)
        episode = vector.step(vector.action_space.sample())[-1]["episode"]
        assert episode["l"].tolist() == [1, 1] and ("t" in episode) == (vector is not envs)
    envs.close()
    with pytest.raises((EOFError, ConnectionError)):
        gymnasium.vector.AsyncVectorEnv([arc], context="fork")
"""


@pytest.mark.slow
@pytest.mark.exhaustive
def test_an_async_vector_works_by_default_and_a_fork_is_refused(tmp_path):
    (tmp_path / "program.py").write_text(ASYNC)
    result = subprocess.run(
        [sys.executable, tmp_path / "program.py"], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    assert "JAX would hang in a forked process" in result.stderr


@pytest.mark.parametrize("mode", ["point", "bbox", "mask"])
def test_sampling_with_the_mask_gives_every_allowed_action_and_no_other(mode, tmp_path):
    pairs = '[{"input": [[1, 0]], "output": [[1, 1], [0, 0]]}]'
    (tmp_path / "task.json").write_text(f'{{"train": {pairs}}}')
    operations = [1, 12, Op.PASTE, Op.SUBMIT]
    arc, params = make("Custom", path=tmp_path, mode=mode, operations=operations)
    env = to_gymnasium(arc, params)
    mask = env.reset(seed=0)[1]["action_mask"]
    env.action_space.seed(0)
    actions = [env.action_space.sample(mask) for _ in range(300)]
    assert all(action in env.action_space for action in actions)
    if mode == "mask":
        drawn = {(a["operation"], *np.flatnonzero(a["selection"])) for a in actions}
        assert drawn == {(0, 1), (1, 0), (1, 1), (1, 0, 1), (3, 0)}
    else:
        space = arc.action_space(params)
        allowed = np.asarray(space.flatten_mask(mask > 0)).reshape(4, *[2] * len(space.coordinates))
        drawn = {(a["operation"], *(a[name] for name in space.coordinates)) for a in actions}
        assert drawn == set(map(tuple, np.argwhere(allowed)))
