"""A copy of a state, in a trial or a group, has the same task and luck of its own."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcbase.agents.sources import Groups
from arcbase.envs import Trials, make, make_env
from arcbase.envs.corridor import Corridor
from arcbase.envs.interface import make_timestep
from arcbase.envs.luck import reseeded
from arcbase.experiment import load_config

KEY = jax.random.key(0)


class State(NamedTuple):
    position: Any
    steps: Any
    task: Any  # uint32[2], like a plain key
    dice: Any


@dataclass(frozen=True)
class Dice(Corridor):
    """Each step pays a random number."""

    style: str

    def reset(self, key, params, episode_index=None):
        dice = key if self.style == "typed" else jax.random.key_data(key)
        state = State(jnp.int32(0), jnp.int32(0), jnp.uint32([3, 4]), dice)
        return state, make_timestep(self, state, params)

    def step(self, state, action, params):
        def split(state):
            now, later = jax.random.split(state.dice)
            return now, state._replace(dice=later)

        if self.style == "folded":
            now = jax.random.fold_in(state.dice, state.steps)
        else:
            now, state = jax.lax.cond(state.steps >= 0, split, split, state)
        state = state._replace(steps=state.steps + 1)
        return state, make_timestep(self, state, params, jax.random.uniform(now))


@pytest.mark.parametrize("style", ["typed", "folded", "split"])
def test_no_draw_of_a_trial_repeats_and_its_task_stays(style):
    env = Trials(Dice(length=5, max_episode_steps=3, style=style), 4)
    params = env.default_params()

    def step(state, _):
        state, timestep = env.step(state, 0, params)
        return state, (timestep.reward, state.inner.task)

    _, (rewards, tasks) = jax.lax.scan(step, env.reset(KEY, params)[0], length=12)
    assert len({*rewards.tolist()}) == 12
    assert tasks.tolist() == [[3, 4]] * 12


def test_each_member_of_a_group_has_its_own_luck():
    env = Dice(length=5, max_episode_steps=3, style="folded")
    params = env.default_params()

    def rewards():
        state, _ = jax.vmap(env.reset, (0, None))(jax.random.split(KEY, 4), params)
        state = Groups(4, 2).before_rollout(jnp.array([False, True]), env, params, state, KEY)
        return jax.vmap(env.step, (0, None, None))(state, 0, params)[1].reward

    assert len({*jax.jit(rewards)().tolist()}) == 4


def changed(env, params):
    """The names of the state's arrays that get new values."""
    state = jax.eval_shape(lambda: env.reset(KEY, params)[0])
    state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), state)
    both = zip(
        jax.tree.leaves_with_path(state),
        jax.tree.leaves(reseeded(env, state, params, 1)),
        strict=True,
    )
    return [jax.tree_util.keystr(path[-1:]) for (path, old), new in both if old is not new]


@pytest.mark.slow
def test_jumanjis_key_is_found_and_a_packed_grid_is_no_key():
    assert changed(*make_env(load_config(["env=jumanji", "env.id=Game2048-v1"]))[0]) == [".key"]
    assert changed(*make("Mini-easy", canvas=8)) == []
