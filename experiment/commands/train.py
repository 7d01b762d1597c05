"""arcbase [-m] [overrides]: train."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from arcbase.experiment.commands.shared import command
from arcbase.experiment.composition import overridden, resolved
from arcbase.experiment.run import run
from arcbase.experiment.run_folder import RunFolder, is_free


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the reporting to us.
    with command():
        _job()


@hydra.main("pkg://arcbase.configs", "config", version_base="1.3")
def _job(composed: DictConfig) -> None:
    config, context = resolved(composed), HydraConfig.get()
    overrides = list(context.overrides.task)
    if context.mode == RunMode.MULTIRUN:
        sweep = Path(context.sweep.dir)
        config["run_dir"] = str(sweep / job_name(overrides))
        config["logger"]["wandb"]["group"] = config["logger"]["wandb"]["group"] or sweep.name
    elif config["run_dir"] is not None and all(is_free(_key(each)) for each in overrides):
        # Nothing names an experiment, so a run that is there already keeps its own.
        folder = RunFolder(str(config["run_dir"]))
        config = overridden(folder.config(), overrides) if folder.holds_run() else config
    run(config)


def job_name(overrides: Sequence[str]) -> str:
    """A folder name for a job of a sweep: its overrides, with a hash if they had to be cut."""
    ignored = ("run_dir", "logger", "checkpoint")
    text = ",".join(sorted(o for o in overrides if _key(o).partition(".")[0] not in ignored))
    name = re.sub(r"[^\w.=,+-]", "_", text, flags=re.ASCII)[:150]
    suffix = "" if name == text else f"-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return name + suffix or "default"


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")
