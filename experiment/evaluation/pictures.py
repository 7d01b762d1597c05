"""The pictures of a finished run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arcbase.analysis.curves import save_learning_curve
from arcbase.envs.tasks.replays import save_replay
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.replays import places_of, play_pairs
from arcbase.experiment.storage.run_folder import RunFolder


def draw(
    evaluator: Evaluator, folder: RunFolder, params: Mapping[int, Any], learned: bool
) -> dict[int, list[Path]]:
    """A learning curve, and on ARC each seed's first episode. Returns those episodes' files."""
    if learned:
        start = folder.curve_points(folder.summary().get("test_output_hash"))
        save_learning_curve([*start, *folder.metrics()], folder.picture("learning_curve"))
    pictures = {}
    for seed in params if evaluator.env.unwrapped.replayable else ():
        first = places_of(evaluator, evaluator.env.unwrapped.tasks)[:1]  # type: ignore[attr-defined]
        ((_, replay),) = play_pairs(params[seed], seed, first)
        name = folder.picture("replay", None if seed == min(params) else seed).stem
        pictures[seed] = save_replay(replay, folder.path, name)
    return pictures
