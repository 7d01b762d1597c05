"""Any arcbase environment as one of Stoa's, on which its wrappers and Stoix's agents run."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from arcbase.envs import spaces
from arcbase.envs.errors import import_extra
from arcbase.envs.gym.adapter import without_resets
from arcbase.envs.interface import Environment, EnvParams, TimeStep
from arcbase.envs.wrappers import FlatActions

stoa = import_extra("stoa", "stoa")


class StoaEnv(stoa.Environment):  # type: ignore[name-defined]
    """Points and boxes are numbered, since Stoix's heads take one integer."""

    def __init__(self, env: Environment, params: EnvParams) -> None:
        env, self.params = without_resets(env), params
        numbered = isinstance(env.action_space(params), spaces.CoordinateSpace)
        self.env = FlatActions(env) if numbered else env
        # Stoa's spaces cannot be made under `jit`.
        actions = self.env.action_space(params)
        mask = stoa.BoundedArraySpace(actions.open_mask().shape, bool, False, True)
        seen = {"observation": _space(env.observation_space(params)), "action_mask": mask}
        self._spaces = stoa.DictSpace(seen), _space(actions)

    def reset(self, rng_key: Array, env_params: EnvParams = None) -> tuple[Any, Any]:
        state, timestep = self.env.reset(rng_key, self._or_own(env_params))
        return state, _translated(timestep, stoa.StepType.FIRST)

    def step(self, state: Any, action: Any, env_params: EnvParams = None) -> tuple[Any, Any]:
        state, timestep = self.env.step(state, action, self._or_own(env_params))
        kind = jnp.where(timestep.truncated, stoa.StepType.TRUNCATED, stoa.StepType.MID)
        kind = jnp.where(timestep.discount == 0, stoa.StepType.TERMINATED, kind)
        return state, _translated(timestep, kind)

    def observation_space(self, env_params: EnvParams = None) -> Any:
        return self._spaces[0]

    def action_space(self, env_params: EnvParams = None) -> Any:
        return self._spaces[1]

    def state_space(self, env_params: EnvParams = None) -> Any:
        raise NotImplementedError("A state is packed, and has no space.")

    def _or_own(self, env_params: EnvParams) -> EnvParams:
        return self.params if env_params is None else env_params


def _translated(timestep: TimeStep, kind: Array) -> Any:
    """The mask is part of the observation, since Stoa's auto-reset replaces nothing else."""
    seen = {"observation": timestep.observation, "action_mask": timestep.action_mask}
    extras = dict(timestep.extras["episode_metrics"])  # Stoa keeps that key for its own.
    return stoa.TimeStep(kind, timestep.reward, timestep.discount, seen, extras)


def _space(space: Any) -> Any:
    match space:
        case spaces.DictSpace(parts):
            return stoa.DictSpace({name: _space(part) for name, part in parts})
        case spaces.ArraySpace(shape, dtype, minimum, maximum):
            return stoa.BoundedArraySpace(shape, dtype, minimum, maximum)
        case spaces.Discrete(size):
            return stoa.DiscreteSpace(size, jnp.int32)
        case spaces.Continuous(size):
            return stoa.BoundedArraySpace((size,), jnp.float32, -1, 1)
    operation = stoa.DiscreteSpace(max(space.operations) + 1, jnp.int32)
    selection = stoa.BoundedArraySpace((space.canvas, space.canvas), bool, False, True)
    return stoa.DictSpace({"operation": operation, "selection": selection})
