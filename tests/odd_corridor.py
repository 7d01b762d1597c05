"""A corridor whose state has every awkward kind of leaf, and no scalar."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp

from arcbase.envs.corridor import Corridor, State


@dataclass(frozen=True)
class OddCorridor(Corridor):
    def reset(self, key, params, episode_index=None):
        inner, timestep = super().reset(key, params, episode_index)
        state = {
            "inner": jnp.stack(inner),
            "keys": jax.random.split(key),
            "other key": jax.random.key(1, impl="rbg")[None],
            "empty": [jnp.zeros((0, 3)), None, jax.random.split(key, 0)],
            "a.b": jnp.ones(2, jnp.bfloat16),
            "a": {"b": jnp.ones(3, bool)},
        }
        return state, timestep

    def step(self, state, action, params):
        key, later = jax.random.split(state["keys"][0])
        inner, timestep = super().step(State(*state["inner"]), action, params)
        timestep = timestep.replace(reward=timestep.reward + jax.random.uniform(key))
        return state | {"inner": jnp.stack(inner), "keys": jax.random.split(later)}, timestep

    def observe(self, state, params):
        return super().observe(
            state if isinstance(state, State) else State(*state["inner"]), params
        )
