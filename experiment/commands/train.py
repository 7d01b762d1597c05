"""arcbase [-m] [overrides]: train."""

import itertools
import os
from pathlib import Path

import hydra
import jax
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from arcbase.experiment.commands.shared import command, explained_errors
from arcbase.experiment.composition import key_of, overridden, resolved
from arcbase.experiment.run import run
from arcbase.experiment.run_folder import RunFolder, is_free
from arcbase.experiment.sweeps import job_name

# A job's compiled programs hold some 2,000 memory maps, and Linux allows a process 65,530.
_JOBS_PER_CACHE = 8
_jobs_run = itertools.count(1)


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the reporting to us.
    with command():
        _job()


@hydra.main("pkg://arcbase.configs", "config", version_base="1.3")
def _job(composed: DictConfig) -> None:
    context = HydraConfig.get()
    overrides = list(context.overrides.task)
    if context.mode == RunMode.MULTIRUN:
        _sweep_job(composed, overrides, Path(context.sweep.dir))
    else:
        with explained_errors():
            _single_run(composed, overrides)


def _single_run(composed: DictConfig, overrides: list[str]) -> None:
    config = resolved(composed)
    if config["run_dir"] is not None and all(is_free(key_of(each)) for each in overrides):
        # Nothing names an experiment, so a run that is there already keeps its own.
        folder = RunFolder(str(config["run_dir"]))
        config = overridden(folder.config(), overrides) if folder.holds_run() else config
    run(config)


def _sweep_job(composed: DictConfig, overrides: list[str], sweep: Path) -> None:
    """A failure is left to Hydra, which goes on with the other jobs and then raises it."""
    config = resolved(composed)
    config["run_dir"] = str(sweep / job_name(overrides))
    config["logger"]["wandb"]["group"] = config["logger"]["wandb"]["group"] or sweep.name
    if next(_jobs_run) % _JOBS_PER_CACHE == 0:
        jax.clear_caches()
    run(config)
