"""What a run reports: a row of metrics for each evaluation, and the results at its end."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arcbase.envs.interface import Environment
from arcbase.experiment.evaluation.episodes import Scoreboard, combine_seeds
from arcbase.experiment.evaluation.heldout import score_test_pairs
from arcbase.experiment.loggers.console import warn
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.setup import Setup
from arcbase.experiment.storage.provenance import provenance
from arcbase.experiment.storage.run_folder import FORMAT_VERSION, RunFolder
from arcbase.experiment.training.trainer import Totals


def metrics_row(env: Environment, board: Scoreboard, totals: Totals) -> dict[str, Any]:
    """The evaluation's scores, and under train/ the means since the previous evaluation."""
    training: dict[str, Any] = {"episodes": int(totals.num_episodes)}
    if totals.num_episodes:
        means = {name: float(x / totals.num_episodes) for name, x in totals.episodes.items()}
        training |= env.summarise(means)
    training |= {name: x / totals.num_updates for name, x in totals.diagnostics.items()}
    shown = {key: value for key, value in env.describe().items() if key == "answer_shown"}
    return board.overall() | shown | {f"train/{name}": x for name, x in training.items()}


def write_results(
    setup: Setup,
    folder: RunFolder,
    mirror: WandbMirror,
    params: Mapping[int, Any],
    boards: Mapping[int, Scoreboard],
    timings: Mapping[str, float],
) -> None:
    """`params` and `boards` are by seed."""
    facts = {"step": setup.final_step, **setup.describe(), **timings, **provenance()}
    facts |= score_test_pairs(setup, params, boards, folder.training_pairs(), folder.path)
    summary = {"format_version": FORMAT_VERSION, **facts, **combine_seeds(boards)}
    folder.write_json("summary.json", summary)
    pictures = {}
    try:
        pictures = _draw(setup, folder, params) if setup.config.logger.pictures else {}
    except OSError as error:
        warn(f"The pictures could not be saved: {error}")
    mirror.log_results({seed: board.per_task() for seed, board in boards.items()}, pictures)
    if setup.config.logger.wandb.upload_checkpoint:
        mirror.log_checkpoint(folder.path / "checkpoints" / str(setup.final_step))


def _draw(setup: Setup, folder: RunFolder, params: Mapping[int, Any]) -> dict[int, list[Path]]:
    # Imported here because matplotlib would slow down every start.
    from arcbase.analysis.curves import save_learning_curve
    from arcbase.analysis.episodes import save_replay
    from arcbase.experiment.evaluation.replays import can_replay, record_replays

    save_learning_curve(folder.metrics(), folder.path / "learning_curve.png")
    pictures = {}
    for seed in params if can_replay(setup) else ():
        (replay,) = record_replays(setup, params[seed], seed, cases=[0])
        name = "replay" if seed == setup.config.arch.seed else f"replay_seed{seed}"
        pictures[seed] = save_replay(replay, folder.path, name)
    return pictures
