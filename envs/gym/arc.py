"""ARC for Gymnasium, where JAX starts an episode and NumPy steps it."""

from operator import lt
from typing import Any

import jax
import numpy as np

from arcbase.envs.arc.action_masks import action_mask
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.numpy_episode import NumpyEpisode
from arcbase.envs.arc.operations import Op
from arcbase.envs.arc.rewards import RewardWeights, similarity_reward
from arcbase.envs.gym.adapter import without_resets
from arcbase.envs.gym.env import GymEnv
from arcbase.envs.interface import Environment
from arcbase.envs.spaces import Discrete
from arcbase.envs.wrappers import FlatActions


class ArcGymEnv(GymEnv):
    arc: ArcEnv

    def __init__(self, env: Environment, params: Any, *args: Any) -> None:
        super().__init__(env, params, *args)
        self._grid_space: Any = self.arc.action_space(params)
        self._flat, canvas = isinstance(self._space, Discrete), self._grid_space.canvas
        places = dict.fromkeys(getattr(self._space, "coordinates", ()), canvas)
        self._fields = {"operation": len(self._grid_space.operations), **places} if places else {}
        self._weights = RewardWeights(*map(float, params.reward))  # type: ignore[arg-type]

    def _numbers(self, action: Any) -> Any:
        """Plain integers are checked in plain Python, which takes a tenth of NumPy's time."""
        if type(action) is dict and 0 < len(action) == len(self._fields):
            numbers: list[Any] = [action.get(name) for name in self._fields]
            whole = all(isinstance(number, int | np.integer) for number in numbers)
            if whole and min(numbers) >= 0 and all(map(lt, numbers, self._fields.values())):
                return numbers
        return super()._numbers(action).tolist()

    def action_masks(self) -> np.ndarray:
        self._stepper.need_state()
        if not self.arc.actions.use_mask:
            return np.ones(self._space.open_mask().shape, bool)
        now = self._episode
        facts = now.clipboard.any(), (now.grid != now.input).any()
        return np.array(_mask(self._grid_space, self._flat, now.grid, *facts))

    def _observation(self) -> np.ndarray:
        self._stepper.need_state()
        return self._episode.observation.copy()

    def _for_host(self, state: Any, timestep: Any) -> tuple[Any, Any, Any]:
        state, small, large = super()._for_host(state, timestep)
        grids = self.arc.export_state(state.inner)
        return state, small, (*large, grids["input"], grids["target"])

    def _begun(self, small: Any, large: Any) -> tuple[Any, dict[str, Any]]:
        self._episode = NumpyEpisode(self.arc, self._weights, large[0].copy(), *large[-2:])
        self._task = small[-1]["task"]
        return super()._begun(small, large)

    def _advance(self, numbers: Any) -> tuple[Any, Any]:
        space, episode = self._grid_space, self._episode
        if self._flat:
            shape = len(space.operations), *[space.canvas] * len(space.coordinates)
            numbers = np.unravel_index(numbers[0], shape)
        if self.arc.actions.mode == "mask":
            cells = np.array(numbers[1:], bool).reshape(space.canvas, -1)
        else:
            rows, columns = numbers[1::2], numbers[2::2]
            cells = np.zeros((space.canvas, space.canvas), bool)
            cells[min(rows) : max(rows) + 1, min(columns) : max(columns) + 1] = True
        operation = space.operations[numbers[0]]
        reward, cell_reward = episode.step(operation, cells)

        going = operation != Op.SUBMIT
        truncated = going and episode.steps >= self.arc.max_episode_steps
        extras = {"task": self._task, "cell_reward": cell_reward}
        extras["episode_metrics"] = episode.metrics()
        masks = [self.action_masks()] if self._mask_in_info else []
        return (reward, going, truncated, extras), (episode.observation.copy(), *masks)


def adapter(env: Environment, params: Any, *options: Any) -> GymEnv:
    """NumPy takes the steps, unless they would run a wrapper or a function of the user's."""
    inner: Any = without_resets(env)
    arc: Any = inner.env if type(inner) is FlatActions else inner
    plain = type(arc) is ArcEnv and arc.reward_function is similarity_reward
    plain = plain and not (arc.actions.custom or arc.channels.custom)
    return (ArcGymEnv if plain else GymEnv)(env, params, *options)


@jax.jit(static_argnums=(0, 1))
def _mask(space: Any, flat: bool, *state: Any) -> Any:
    mask = action_mask(space, *state)
    return space.flatten_mask(mask) if flat else mask
