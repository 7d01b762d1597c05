"""One run, from a config to a finished folder."""

import secrets
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import jax
from jax.sharding import Mesh

from arcbase.compat.stored import upgraded
from arcbase.experiment.errors import warn
from arcbase.experiment.evaluation import heldout
from arcbase.experiment.evaluation.scores import combine_seeds
from arcbase.experiment.launch import hosts
from arcbase.experiment.launch.resuming import with_stored_defaults
from arcbase.experiment.launch.setup import Setup, prepare
from arcbase.experiment.loggers import console
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.schema import Config
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.provenance import provenance
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunFolder
from arcbase.experiment.training import snapshots
from arcbase.experiment.training.devices import make_mesh
from arcbase.experiment.training.loop import Loop


def run(values: Mapping[str, Any], command: Sequence[str] | None = None) -> dict[str, Any]:
    """Trains, or resumes if `run_dir` holds this experiment already. Returns the summary.

    `command` has the overrides that composed the config. Of several processes, only the first has
    a summary.
    """
    hosts.join(Config.check(values).distributed)
    values = upgraded(_anchored(values))
    if command is not None and values["run_dir"] and jax.process_index() == 0:
        values = with_stored_defaults(values, command)
    setup = prepare(values)
    hosts.check_same_experiment(values, setup.describe())
    arch = setup.config.arch
    mesh = make_mesh(arch.num_devices or (1 if arch.policy_per_task else None), arch.total_num_envs)
    if jax.process_index() > 0:
        hosts.follow(setup.parts, mesh, arch.seeds)
        return {}
    with hosts.leading():
        return _lead(
            {k: v for k, v in values.items() if k not in LAUNCH_KEYS}, command, setup, mesh
        )


def _lead(values: dict[str, Any], command: Any, setup: Setup, mesh: Mesh) -> dict[str, Any]:
    config, budget = setup.config, setup.budget
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}"
    folder, params, pairs = RunFolder(config.run_dir or Path("outputs", name)), None, set()
    if config.init_from and not Checkpoints(folder).steps():
        params = snapshots.initial_params(setup.parts, config.init_from, config.arch.num_seeds)
    if not folder.holds_run():
        pairs = heldout.training_pairs(setup.parts.env.unwrapped, config.init_from)
    values["run_dir"] = str(folder.path)

    with folder.locked():
        if not folder.holds_run():
            folder.create(values, setup.describe(), budget.num_updates, pairs, command)
        folder.check_resumable(values, setup.describe())
        console.say(f"Training in {folder.path}", stderr=True)
        if folder.record()["finished"] and folder.summary()["step"] == budget.final_step:
            console.say("This run has finished. A larger arch.total_timesteps extends it.")
        else:
            mirror, seeds = (
                WandbMirror(config.logger.wandb, config.arch.seeds, folder),
                config.arch.seeds,
            )
            given = setup.parts, setup.evaluator, mesh, seeds, budget, config.checkpoint
            loop = Loop(*given, folder, mirror, hosts.announce)
            loop.start(params)
            folder.mark(finished=False)
            folder.write_config(values)
            with mirror:
                _finish(loop, setup.describe(), config.logger.pictures)
            folder.mark(finished=True)
        summary = folder.summary()
    console.show_summary(summary)
    console.say(f"Run folder: {folder.path}")
    return summary


def _finish(loop: Loop, data: Mapping[str, Any], with_pictures: bool) -> None:
    """Trains, scores the test pairs, and writes the results."""
    boards, folder, params = loop.complete(), loop.folder, loop.params()
    facts = {"step": loop.step, "step_unit": loop.parts.agent.source.unit}
    facts |= {**data, **loop.timings, **provenance()}
    facts |= heldout.score_test_pairs(
        loop.evaluator, params, boards, folder.training_pairs(), folder
    )
    folder.write_summary(facts | combine_seeds(boards))
    pictures = {}
    try:
        if with_pictures:
            from arcbase.experiment.evaluation.pictures import draw  # matplotlib is slow to import.

            pictures = draw(loop.evaluator, folder, params)
    except OSError as error:
        warn(f"The pictures could not be saved: {error}")
    loop.mirror.log_results({seed: board.per_task() for seed, board in boards.items()}, pictures)
    loop.mirror.log_checkpoint(loop.checkpoints.path / str(loop.step))


def _anchored(values: Any, key: str = "") -> Any:
    """A config with absolute paths, so that the run opens from any working directory."""
    if isinstance(values, Mapping):
        return {name: _anchored(value, name) for name, value in values.items()}
    if key in ("path", "run_dir", "init_from") and values is not None:
        return str(Path(str(values)).expanduser().resolve())
    return values
