"""arcbase [-m] [overrides]: train."""

import os
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from arcbase.experiment.launch import jobs, resuming, sweeps
from arcbase.experiment.launch.composition import CONFIGS, extended_hydra, resolved
from arcbase.experiment.launch.process import command, explained_errors
from arcbase.experiment.launch.run import run


def main() -> None:
    full_errors = patch.dict(os.environ, HYDRA_FULL_ERROR="1")  # Hydra leaves the reporting to us.
    # Python 3.14 checks an option's help as it is added, and one of Hydra's is not text.
    as_text = patch("argparse.ArgumentParser._check_help", _help_as_text, create=True)
    with command(), as_text, full_errors, extended_hydra(), sweeps.lifetime:
        # Not as a decorator, so that a launcher can send `train` to another process by its name.
        hydra.main(CONFIGS, "config", version_base="1.3")(train)()


def _help_as_text(parser: Any, option: Any) -> None:
    option.help = option.help and str(option.help)


def train(composed: DictConfig) -> float | None:
    """What Hydra calls: once, or for each job of a sweep."""
    settings: Any = HydraConfig.get()
    if settings.mode == RunMode.MULTIRUN:
        return jobs.sweep_job(composed, settings)
    with explained_errors():  # before Hydra adds its own lines
        sweeps.check_single_run(settings)
        run(*resuming.run_asked_for(resolved(composed), [*settings.overrides.task]))
    return None
