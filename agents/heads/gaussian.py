"""A policy over continuous actions, with the methods of `Categorical` that PPO uses."""

import math

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array


class Gaussian(struct.PyTreeNode):
    """The environment clips a sample to its bounds, so probabilities are those before clipping."""

    mean: Array  # f32[B, A]
    log_std: Array  # f32[A]

    def sample(self, key: Array | None) -> Array:
        if key is None:
            return self.mean
        return self.mean + jnp.exp(self.log_std) * jax.random.normal(key, self.mean.shape)

    def log_prob(self, action: Array) -> Array:
        return jax.scipy.stats.norm.logpdf(action, self.mean, jnp.exp(self.log_std)).sum(-1)

    def entropy(self, action: Array) -> Array:
        return jnp.full(len(action), (self.log_std + math.log(2 * math.pi * math.e) / 2).sum())

    def operation_barrier(self) -> Array:
        return jnp.zeros(len(self.mean))
