import math

import jax
import jax.numpy as jnp
import pytest

from arcbase.agents.heads.gaussian import Gaussian


def test_density_entropy_and_samples_are_those_of_independent_normals():
    policy = Gaussian(jnp.tile(jnp.array([1.0, -2.0]), (20_000, 1)), jnp.log(jnp.array([0.5, 4.0])))
    # One deviation out on the first axis, and two on the second.
    wanted = -(1 + 4) / 2 - math.log(2 * math.pi * 0.5 * 4)
    assert policy.log_prob(jnp.array([1.5, 6.0]))[0] == pytest.approx(wanted)
    samples = policy.sample(jax.random.key(0))
    assert samples.std(0).tolist() == pytest.approx([0.5, 4], rel=0.03)
    surprise = -policy.log_prob(samples).mean().item()
    assert policy.entropy(samples)[0].item() == pytest.approx(surprise, abs=0.03)
    assert policy.sample(None)[0].tolist() == [1, -2]
