"""Turns played ARC episodes into the pictures' input."""

from typing import Any

import jax
import numpy as np

from arcbase.analysis.episodes import Replay
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import OPERATION_NAMES
from arcbase.experiment.evaluation.episodes import Evaluator


def record_replays(
    evaluator: Evaluator, params: Any, seed: int, indices: list[int]
) -> list[Replay]:
    env = evaluator.env.unwrapped
    assert isinstance(env, ArcEnv)
    space = env.action_space(evaluator.env_params)
    pairs = [(task, n, p) for task in env.tasks for n, p in enumerate(task.demonstrations, 1)]
    replays = []
    for batch in evaluator.play(params, seed, indices):
        for row, index in enumerate(batch.episode_index):
            episode = jax.tree.map(lambda x, i=row: x[i], batch)
            length = int(episode.metrics["episode_length"])
            actions = [{k: v[t] for k, v in episode.action.items()} for t in range(length)]
            task, number, pair = pairs[index]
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
