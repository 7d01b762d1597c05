"""Steps per second through Gymnasium, beside one ARCLE environment on the same tasks and actions.

Every side is driven from one Python loop that reads each observation and reward.
"""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import jax
import numpy as np
from measuring import Row

from arcbase.envs import make
from speed.arcle_peer import arcle_env
from speed.rollouts import random_actions, take_turns

ID, STEPS, NUM_ENVS = "arcbase.envs.gym_arc:arcbase/ARC-v0", 256, 256


def measure(scenario: str) -> Iterator[Row]:
    """Random point actions. Ours resets where an episode ends, and ARCLE is spared that."""
    env, params = make(scenario, mode="point")
    space = env.action_space(params)
    drawn = jax.device_get(random_actions(space, STEPS, NUM_ENVS))
    batches = [{name: values[step] for name, values in drawn.items()} for step in range(STEPS)]
    singles = [{name: int(values[0]) for name, values in batch.items()} for batch in batches]
    masks = [
        {"operation": each["operation"], "selection": space.selection(each).astype(np.int8)}  # type: ignore[arg-type]
        for each in singles
    ]
    settings: Any = {"scenario": scenario, "channels": []}
    with_masks = gymnasium.make(ID, mask_in_info=True, **settings)
    sides = {
        "ARCLE": _loop(arcle_env(env.tasks, space.canvas), masks, lambda seen: seen["grid"]),
        "One environment": _loop(gymnasium.make(ID, **settings), singles, resets=True),
        "One, with masks in `info`": _loop(with_masks, singles, resets=True),
        f"A vector of {NUM_ENVS}": _loop(gymnasium.make_vec(ID, NUM_ENVS, **settings), batches),
    }
    for side, rates in take_turns(sides).items():
        steps = STEPS * (NUM_ENVS if "vector" in side else 1)
        speeds = [round(rate * steps) for rate in rates]
        yield {"canvas": space.canvas, "side": side, "steps_per_second": speeds}


def _loop(
    env: Any, actions: list[Any], grid: Any = np.asarray, resets: bool = False
) -> Callable[[], Any]:
    cells = np.zeros_like(grid(env.reset(seed=0)[0]))

    def play() -> Any:
        rewards = 0.0
        for action in actions:
            observation, reward, terminated, truncated, _ = env.step(action)
            np.add(cells, grid(observation), cells)
            rewards += reward
            if resets and (terminated or truncated):
                env.reset()
        return cells, rewards

    return play


def rows() -> list[Row]:
    return [*measure("Mini-all"), *measure("AGI1-train")]
