"""Any arcbase environment as a Gymnasium one, for agents that are not JAX."""

import os
from typing import Any, ClassVar

import gymnasium
import jax
import numpy as np

from arcbase import compat
from arcbase.envs import gym_callers
from arcbase.envs import spaces as ours
from arcbase.envs.errors import InputError
from arcbase.envs.gym_spaces import translate
from arcbase.envs.interface import Environment, TimeStep
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics


class GymEnv(gymnasium.Env):
    """`info` has the `action_mask`, and at an episode's end its metrics and statistics."""

    _process: ClassVar[int | None] = None  # where JAX has started

    def __init__(self, env: Environment, params: Any) -> None:
        self._refuse_fork()
        while isinstance(env, AutoReset | EpisodeMetrics):  # Gymnasium's user does the resetting.
            env = env.env
        self._env, self._params, self._space = EpisodeMetrics(env), params, env.action_space(params)
        self._reset, self._step = jax.jit(self._env.reset), jax.jit(self._env.step)
        self._next = jax.jit(self._env.next_episode)
        self._state: Any = None
        self._running = False
        self.observation_space = translate(env.observation_space(params))
        self.action_space = translate(self._space)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options={"episode_index": i}` starts that episode of the evaluation."""
        self._refuse_fork()
        super().reset(seed=seed)
        key = jax.random.key(self.np_random.integers(2**31))
        index = compat.renamed_keys(options or {}).get("episode_index")
        if index is not None and index not in range(count := len(self._env.episode_names())):
            raise InputError(f"The episode_index must be from 0 to {count - 1}, not {index}.")
        if seed is None and index is None and self._state is not None:
            self._state, timestep = self._next(self._state, key, self._params)
        else:
            self._state, timestep = self._reset(key, self._params, index)
        self._running, timestep = True, jax.tree.map(np.array, timestep)
        return timestep.observation, _info(timestep)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._running:
            raise gymnasium.error.ResetNeeded("No episode is running: call reset() first.")
        self._state, timestep = self._step(self._state, self._checked(action), self._params)
        timestep = jax.tree.map(np.array, timestep)
        self._running = not timestep.last()
        endings = bool(timestep.discount == 0), bool(timestep.truncated)
        return timestep.observation, float(timestep.reward), *endings, _info(timestep)

    def close(self) -> None:
        gym_callers.prepare_async_vector_env()

    @staticmethod
    def _refuse_fork() -> None:
        GymEnv._process = GymEnv._process or os.getpid()
        if GymEnv._process != os.getpid():
            raise InputError(
                'JAX would hang in a forked process. Start the workers with "spawn", not "fork".'
            )

    def _checked(self, action: Any) -> Any:
        """Compiled code would clamp a bad index without a word."""
        given = action
        if isinstance(self._space, ours.Continuous):
            action = np.asarray(action, np.float32).clip(-1, 1)
        if not self.action_space.contains(action):
            raise InputError(f"The action {given!r} is not in {self.action_space}.")
        if isinstance(self._space, ours.GridSpace):
            return {**action, "operation": self._space.operations[action["operation"]]}
        return action


def _info(timestep: TimeStep) -> dict[str, Any]:
    extras = jax.tree.map(lambda x: x.item() if x.size == 1 else x, timestep.extras)
    metrics = extras.pop("episode_metrics")
    info = {"action_mask": timestep.action_mask.astype(np.int8), **extras}
    if not timestep.last():
        return info
    if not gym_callers.statistics_are_recorded():
        info["episode"] = {"r": metrics["episode_return"], "l": metrics["episode_length"]}
    return info | metrics
