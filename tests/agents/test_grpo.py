import jax
import jax.numpy as jnp
import numpy as np
import pytest
from running import QUIET, train

from arcbase.agents.grpo import group_advantages
from arcbase.agents.ppo import normalised_advantages
from arcbase.agents.sources import Groups, Transition
from arcbase.envs import make_env
from arcbase.experiment import load_config
from arcbase.experiment.launch.prepare import prepare


def test_the_baseline_is_the_mean_return_of_the_group_in_the_episode_that_it_shares():
    reward = np.float32([[0, 1, 0, 0], [2, 9, 4, 4]])
    last = np.array([[0, 1, 0, 0], [1, 0, 0, 0]], bool)
    advantage, shared = group_advantages(reward * np.float32([1.5, 1, 1, 0.5]), last, 0.5, 2)
    assert advantage.tolist() == [[0.25, -0.25, 0.5, -0.5], [0, 0, 1, -1]]
    assert shared.tolist() == [[True] * 4, [True, False, True, True]]


@pytest.mark.parametrize("gamma", [0.3, 0.99, 1.0])
def test_equal_returns_have_no_advantage(gamma):
    reward, last = np.full((32, 14), -0.01, np.float32), np.zeros((32, 14), bool)
    assert not group_advantages(reward, last, gamma, 7)[0].any()


def test_the_same_rewards_in_another_order_have_no_advantage_and_a_small_gain_has():
    reward = np.float32([[0.1, -0.3, 1, 1], [0.2, 0.2, 0, 0], [-0.3, 0.1, 0, 0.001]])
    advantage, _ = group_advantages(reward, np.zeros((3, 4), bool), 1.0, 2)
    assert advantage[0].tolist() == [0, 0, *(pytest.approx(x, 1e-3) for x in (-5e-4, 5e-4))]


def test_ppo_scales_a_small_advantage_up_but_not_rounding():
    value = jnp.linspace(1, 9, 50)
    assert not normalised_advantages(value + 0.37, value).any()
    assert not normalised_advantages(value * 0.1 * 10, value).any()
    small = normalised_advantages(jnp.array([1.001, 1]), jnp.ones(2))
    assert small.tolist() == pytest.approx([1, -1], 1e-3)


def test_means_are_over_the_shared_episode_alone():
    given = "env=corridor", "agent=grpo", "network.dense=[2]", "agent.learning_rate=1e-9"
    agent = prepare(load_config([*given, "agent.num_minibatches=8"])).parts.agent
    params = jax.tree.map(jnp.zeros_like, jax.eval_shape(agent.init_params, jax.random.key(0)))
    # The policy is (1/2, 1/2). Only step 0 is shared; there the ratio is 2, and later it is 1.
    zeros, mask = np.zeros((4, 8), np.float32), np.ones((4, 8, 2), bool)
    old = np.log(zeros + np.float32([[0.25], [0.5], [0.5], [0.5]]))
    seen, action = zeros[..., None], zeros.astype(np.int32)
    rollout = Transition(seen, mask, action, zeros, zeros, zeros == 0, seen, mask, (old, zeros))
    _, metrics = jax.jit(agent.learn)(agent.init(params), rollout, jax.random.key(0), 0.0)
    found = [metrics[name] for name in ("entropy", "approx_kl", "clip_fraction")]
    np.testing.assert_allclose(found, [np.log(2), 2 - 1 - np.log(2), 1], 1e-5)


def test_a_group_starts_from_one_state_which_is_new_if_its_episode_had_ended():
    (env, params), _ = make_env(load_config(["env=corridor"]))
    keys = jax.random.split(jax.random.key(0), 4)
    state, _ = jax.vmap(env.reset, (0, None))(keys, params)
    state, _ = jax.vmap(env.step, (0, 0, None))(state, np.array([1, 0, 1, 1]), params)
    state = Groups(4, 2).before_rollout(np.array([False, True]), env, params, state, keys[0])
    assert state.inner.inner.position.tolist() == [1, 1, 0, 0]


@pytest.mark.slow
def test_it_finds_the_best_return_on_the_corridor(tmp_path):
    settings = "env=corridor", "agent=grpo", "arch.total_timesteps=4e4", "network.dense=[16]"
    summary = train(*settings, "agent.learning_rate=1e-2", *QUIET, f"run_dir={tmp_path}")
    assert summary["episode_return"] == pytest.approx(0.7)
