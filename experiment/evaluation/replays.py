"""Turns played ARC episodes into the pictures' input."""

from typing import Any

import jax
import numpy as np

from arcbase.analysis.episodes import Replay
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import OPERATION_NAMES
from arcbase.experiment.evaluation.episodes import play
from arcbase.experiment.setup import Setup


def can_replay(setup: Setup) -> bool:
    return isinstance(setup.eval_env.unwrapped, ArcEnv)


def record_replays(setup: Setup, params: Any, seed: int, cases: list[int]) -> list[Replay]:
    env = setup.eval_env.unwrapped
    assert isinstance(env, ArcEnv)
    space = env.action_space(setup.eval_params)
    pairs = [(task, n, p) for task in env.tasks for n, p in enumerate(task.demonstrations, 1)]
    replays = []
    for batch in play(setup, params, seed, cases):
        for index, case in enumerate(batch.case):
            episode = jax.tree.map(lambda x, i=index: x[i], batch)
            length = int(episode.metrics["episode_length"])
            actions = [{k: v[t] for k, v in episode.action.items()} for t in range(length)]
            task, number, pair = pairs[case]
            assert pair.output is not None
            padding = [(0, space.canvas - side) for side in pair.output.shape]
            replay = Replay(
                title=f"{task.name}, pair {number}",
                answer_shown=env.channels.answer_grid,
                correct=bool(episode.metrics["correct"]),
                target=np.pad(pair.output, padding, constant_values=-1),
                grids=episode.observation[: length + 1, ..., 0],
                selections=[space.selection(action) for action in actions],
                operations=[OPERATION_NAMES[action["operation"]] for action in actions],
                rewards=episode.reward[:length].tolist(),
            )
            replays.append(replay)
    return replays
