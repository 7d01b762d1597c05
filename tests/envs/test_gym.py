"""Any environment through Gymnasium, and Gymnasium's own wrappers round it."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.utils.env_checker import check_env
from tiny import TASKS

from arcbase.envs import InputError, Op, make, to_gymnasium, to_gymnasium_vector
from arcbase.envs.classic.cartpole import CartPole
from arcbase.envs.contexts import ContextConfig, with_contexts
from arcbase.envs.corridor import Corridor
from arcbase.envs.spaces import Continuous

pytestmark = pytest.mark.filterwarnings("ignore:.*infinity")

TWO = {"train": {"contexts": {"a": {"length": 3}, "b": {"length": 4}}}}
APART = with_contexts(Corridor(5, 2), ContextConfig.check(TWO | {"dict_observation_space": True}))[
    0
]


class Pushed(CartPole):
    def action_space(self, params):
        return Continuous(1)

    def step(self, state, action, params):
        return super().step(state, action[0], params)


PUSHED = Pushed(2), Pushed(2).default_params()


def test_an_operation_is_its_place_among_those_allowed_and_bad_steps_are_refused():
    env = to_gymnasium(*make(TASKS, mode="point", operations=[7, Op.SUBMIT]))
    env.reset(options={"episode_index": 2})
    assert env.step({"operation": 0, "row": 1, "column": 2})[0][1, 2] == 7
    with pytest.raises(InputError, match="is not in"):
        env.step({"operation": 0, "row": 5, "column": 0})
    assert env.step({"operation": 1, "row": 0, "column": 0})[2:4] == (True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step({"operation": 1, "row": 0, "column": 0})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"episode_index": 2}, "from 0 to 1"),
        ({"task": "a", "pair": 1}, "from 0 to 0"),
        ({"task": "c"}, "no task 'c'"),
        ({"tsak": "a"}, "Did you mean task"),
        ({"pair": 0}, "Give a task and its pair"),
        ({"task": "a", "episode_index": 1}, "Give a task and its pair"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        to_gymnasium(*APART).reset(options=options)


def test_resets_take_the_contexts_in_turn_and_each_has_its_mask_in_a_vector():
    env = to_gymnasium(*APART)
    env.reset(options={"case": 0})
    assert [env.reset()[1]["context"]["length"] for _ in range(4)] == [4, 3, 4, 3]
    assert env.metadata["render_modes"] == []
    envs = wrappers.vector.DictInfoToList(to_gymnasium_vector(*APART, 2))
    assert [info["context"] for info in envs.reset(options={"task": "b"})[1]] == [{"length": 4}] * 2


def with_cleanrl_wrappers(env):
    """As in CleanRL's ppo_continuous_action.py."""
    env = wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(env))
    if isinstance(env.action_space, gymnasium.spaces.Box):
        env = wrappers.ClipAction(env)
    env = wrappers.NormalizeObservation(env)
    env = wrappers.TransformObservation(env, lambda x: x.clip(-10, 10), env.observation_space)
    return wrappers.TransformReward(wrappers.NormalizeReward(env), lambda r: np.clip(r, -10, 10))


@pytest.mark.parametrize("built", [APART, PUSHED], ids=["dict", "continuous"])
def test_check_env_passes_and_cleanrls_wrappers_record_episodes(built):
    env = to_gymnasium(*built, episode_in_info=False)
    check_env(env, skip_render_check=True)
    envs = gymnasium.vector.SyncVectorEnv([lambda: with_cleanrl_wrappers(env)])
    envs.reset(seed=0)
    envs.action_space.seed(0)
    info = [envs.step(envs.action_space.sample())[-1] for _ in range(2)][-1]
    assert info["episode"]["l"] == [2]
    assert info["episode"]["r"] == pytest.approx(info["episode_return"], abs=1e-5)
    assert "t" in info["episode"]


ASYNC = """
import multiprocessing
import gymnasium, pytest
from arcbase.envs import InputError

if __name__ == "__main__":
    given = "arcbase.envs.gym_arc:arcbase/ARC-v0", 1, "async"
    task = {"train": [{"input": [[1]], "output": [[2]]}]}
    settings = {"scenario": task, "operations": ["submit"]}
    envs = gymnasium.make_vec(*given, {"context": "spawn"}, **settings)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample())[-1]["episode"]["l"] == [1]
    envs.close()
    assert multiprocessing.get_start_method() != "spawn"
    with pytest.raises(InputError, match='context="spawn"'):
        gymnasium.make_vec(*given, {"context": "fork"}, **settings).reset()
"""


@pytest.mark.slow
def test_an_async_vector_is_spawned_and_a_fork_is_refused(tmp_path):
    (tmp_path / "program.py").write_text(ASYNC)
    subprocess.run([sys.executable, tmp_path / "program.py"], check=True, timeout=300)


@pytest.mark.parametrize("mode", ["point", "bbox", "mask"])
def test_sampling_with_the_mask_gives_every_allowed_action_and_no_other(mode):
    task = {"train": [{"input": [[1, 0]], "output": [[1, 1], [0, 0]]}]}
    operations = [1, 12, Op.PASTE, Op.SUBMIT]
    arc, params = make(task, mode=mode, operations=operations)
    env = to_gymnasium(arc, params)
    check_env(env, skip_render_check=True)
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
