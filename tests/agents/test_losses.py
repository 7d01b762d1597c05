"""What each agent learns from, with a network simple enough to follow by hand."""

import dataclasses
from math import log

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from arcbase.agents import Agent, ReplayBuffer, Spec, Transition, ppo
from arcbase.agents.networks import features_first
from arcbase.agents.networks.layers import Conv3x3, cell_features
from arcbase.envs.corridor import Corridor
from arcbase.envs.settings import instantiate
from arcbase.envs.spaces import ArraySpace, Discrete
from arcbase.experiment.launch.composition import load_config

KEY = jax.random.key(0)


class Identity(nn.Module):
    def __call__(self, observation):
        return observation


def agent_of(name, num_envs=1, **settings):
    """Observations are one number, and there are two actions."""
    spec = Spec(ArraySpace((1,), np.float32, -99, 99), Discrete(2), 2, num_envs)
    values = load_config([f"agent={name}"])["agent"] | {"reward_clip": None, "gamma": 0.5}
    values |= {"reward_per_cell": False, "symlog_scale": None}
    return instantiate("agent", values | settings, Agent, spec=spec, network=Identity())


def linear(scores, value):
    """Action scores and a value that are these multiples of the observation."""
    layers = {"actions": jnp.array([scores], float), "value": jnp.array([[value]], float)}
    return {"params": {k: {"kernel": w, "bias": 0 * w[0]} for k, w in layers.items()}}


def rollout(aux=None):
    """Step 1 truncates in state 8, and step 3 terminates; the episodes after start in 3 and 5."""
    mask = np.ones((5, 2), bool)
    steps = Transition(
        observation=np.array([[1.0], [2], [3], [4], [5]]),
        action_mask=mask,
        action=np.array([0, 1, 0, 1, 0]),
        reward=np.array([1.0, 2, 3, 4, 5]),
        discount=np.array([1.0, 1, 1, 0, 1]),
        last=np.array([False, True, False, True, False]),
        next_obs=np.array([[2.0], [8], [4], [99], [6]]),
        next_action_mask=mask,
        aux=aux,
    )
    return jax.tree.map(lambda x: jnp.asarray(x)[:, None], steps)


def first_update(agent, params):
    steps = rollout()
    aux = agent.act(params, steps.observation[:, 0], steps.action_mask[:, 0], KEY, 0.0)[1]
    return jax.jit(agent.learn)(agent.init(params), rollout(aux), KEY, 0.0)[1]


def test_the_clipped_loss_stops_rewarding_a_ratio_that_has_gone_far_enough():
    ratio, advantage = jnp.array([1.5, 0.5, 1.5, 0.5, 1.1]), jnp.array([2.0, 2, -2, -2, 3])
    loss = jax.value_and_grad(ppo.clipped_policy_loss, has_aux=True)
    (value, metrics), gradient = loss(jnp.log(ratio) - 1, -jnp.ones(5), advantage, 0.2)
    assert value == pytest.approx(-(1.2 * 2 + 0.5 * 2 - 1.5 * 2 - 0.8 * 2 + 1.1 * 3) / 5)
    np.testing.assert_allclose(-5 * gradient, [0, 0.5 * 2, -1.5 * 2, 0, 1.1 * 3], 1e-5)
    assert metrics["clip_fraction"] == pytest.approx(0.8)


def test_the_whole_ppo_loss():
    agent = agent_of("ppo", value_weight=0.5, entropy_weight=0.1, barrier_weight=0.01)
    # In state 1 the policy is (1/4, 3/4) and the value 2. Both actions had the chance 1/2.
    batch = ppo.Sample(
        observation=jnp.ones((2, 1)),
        action_mask=jnp.ones((2, 2), bool),
        action=jnp.array([0, 1]),
        log_prob=jnp.full(2, log(0.5)),
        advantage=jnp.array([1.0, 2.0]),
        target=jnp.array([3.0, 0.0]),
    )
    policy_loss = -(0.5 * 1 + 1.2 * 2) / 2
    value_loss = 0.5 * (1**2 + 2**2) / 2
    entropy = -(0.25 * log(0.25) + 0.75 * log(0.75))
    barrier = -(log(0.25) + log(0.75)) / 2
    wanted = policy_loss + 0.5 * value_loss - 0.1 * entropy + 0.01 * barrier
    assert agent.loss(linear([0, log(3)], 2), batch)[0] == pytest.approx(wanted, abs=1e-6)


# Where V, or the best Q, is ten times the state, with γ = λ = 1/2:
RETURNS = np.array([1 + 0.5 * (20 + 42) / 2, 2 + 0.5 * 80, 3 + 0.5 * (40 + 4) / 2, 4, 5 + 0.5 * 60])


def test_ppo_learns_from_gae_over_a_truncation_and_a_termination():
    agent = agent_of("ppo", rollout_steps=5, num_minibatches=1, gae_lambda=0.5)
    metrics = first_update(agent, linear([0, 0], 10))
    advantages = RETURNS - [10, 20, 30, 40, 50]
    assert metrics["value_loss"] == pytest.approx(0.5 * np.mean(advantages**2))
    assert metrics["approx_kl"] == metrics["clip_fraction"] == 0


def test_pqn_learns_from_q_lambda_over_a_truncation_and_a_termination():
    agent = agent_of("pqn", rollout_steps=5, num_minibatches=1, q_lambda=0.5)
    taken = [10, 2 * 7, 30, 4 * 7, 50]  # Q is (10, 7) times the state.
    loss = first_update(agent, linear([4, 1], 6))["loss"]
    assert loss == pytest.approx(0.5 * np.mean((RETURNS - taken) ** 2))


@pytest.mark.parametrize(
    ("start", "wanted"), [(0, 1 + 0.5 * 2 + 0.25 * 8 * 3), (2, 3 + 0.5 * 4), (4, 5 + 0.5 * 6 * 3)]
)
def test_dqn_values_the_online_networks_choice_with_the_target_network(start, wanted):
    steps = jax.tree.map(lambda x: x[start : start + 3], rollout())
    # The online network prefers action 1, worth 3 to the target network, which prefers action 0.
    sample = agent_of("dqn").targets(linear([0, 1], 0), linear([9, 3], 0), steps)
    assert (sample.observation[0, 0], sample.target[0]) == (start + 1, wanted)


@pytest.mark.parametrize("length", [12, 13])
def test_replayed_sequences_stay_consecutive_as_the_buffer_wraps(length):
    buffer = ReplayBuffer(num_envs=2, capacity=2 * length, batch_size=500, sequence_length=3)

    @jax.jit
    def add_and_sample(state, steps, key):
        state, sample = buffer.next_batch(state, steps)
        return state, sample(key)

    state = buffer.init(Corridor(5, 5), None)
    steps = jax.tree.map(lambda x: x.repeat(2, 1), rollout())
    for stop in range(5, 45, 5):
        stamps = jnp.arange(stop - 5.0, stop)[:, None] + jnp.array([1000, 2000])
        masks = jnp.stack([stamps % 2 == 0, stamps % 3 == 0], -1)
        stamped = steps.replace(reward=stamps, action_mask=masks)
        state, batch = add_and_sample(state, stamped, jax.random.key(stop))
        found = np.asarray(batch.reward)
        assert np.array_equal(batch.action_mask, found[..., None] % [2, 3] == 0)
        assert (np.diff(found, axis=0) == 1).all(), stop
        held = range(max(0, stop - length), stop)
        assert set(found.ravel()) == {env + t for env in (1000, 2000) for t in held}, stop


def test_epsilon_falls_linearly_and_then_stays():
    agent = agent_of("pqn", epsilon_start=0.9, epsilon_end=0.1, epsilon_decay_fraction=0.4)
    np.testing.assert_allclose(
        agent.epsilon(jnp.array([0, 0.1, 0.4, 1])), [0.9, 0.7, 0.1, 0.1], 1e-6
    )


def test_the_learning_rate_anneals_to_its_final_fraction():
    agent = agent_of("ppo", learning_rate=0.1, final_learning_rate_fraction=0.2)
    for progress, rate in [(0, 0.1), (0.5, 0.06), (1, 0.02)]:
        state, _ = agent.gradient_step(
            agent.init(jnp.zeros(())), lambda p, _: (p, {}), None, progress
        )
        assert state.params == pytest.approx(-rate, 1e-4)  # Adam's first step has length 1.


def test_rewards_are_scaled_and_clipped_for_learning():
    agent = dataclasses.replace(agent_of("ppo"), reward_clip=0.2)
    np.testing.assert_allclose(agent.learned_reward(jnp.array([0.04, 10, -1])), [0.2, 1, -1], 1e-6)


def test_the_fast_convolution_is_flaxs():
    x = jax.random.normal(KEY, (2, 4, 5, 3))
    dense = Conv3x3(6).init(KEY, x)["params"]["Dense_0"]
    conv = dense | {"kernel": dense["kernel"].reshape(3, 3, 3, 6)}
    found = Conv3x3(6).apply({"params": {"Dense_0": dense}}, x)
    np.testing.assert_allclose(found, nn.Conv(6, (3, 3)).apply({"params": conv}, x), atol=1e-5)
    first = features_first.Conv3x3(6).apply({"params": {"Dense_0": dense}}, features_first.swap(x))
    np.testing.assert_allclose(features_first.swap(first), found, atol=1e-5)


def test_cell_features_are_one_hot_colours_and_differences():
    cells = np.random.default_rng(0).integers(-1, 10, (4, 5, 5, 3), np.int8)
    one_hot = np.eye(11)[cells + 1].reshape(4, 5, 5, 33)
    wanted = np.concatenate([one_hot, cells[..., 1:] != cells[..., :1]], -1)
    assert np.array_equal(cell_features(cells), wanted)
    first = features_first.swap(features_first.cell_features(cells, one_hot_channels=2))
    assert np.array_equal(first, np.delete(wanted, np.s_[22:33], -1))


def test_with_symlog_values_are_expanded_to_bootstrap_and_the_target_is_squashed():
    agent = agent_of("dqn", symlog_scale=2.0)
    # The reward 5, and half of a state whose Q is 6 × 1/3 = 2, which stands for 2 (e - 1).
    steps = jax.tree.map(lambda x: x[4:], rollout())
    sample = agent.targets(linear([0, 1], 0), linear([0, 1 / 3], 0), steps)
    assert sample.target[0] == pytest.approx(2 * log(1 + (5 + np.e - 1) / 2), 1e-5)
