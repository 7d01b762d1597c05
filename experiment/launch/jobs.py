"""A run as one job of a sweep."""

import itertools
import statistics
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import jax

from arcbase.envs import InputError
from arcbase.experiment.errors import RunError, warn
from arcbase.experiment.launch import composition
from arcbase.experiment.launch.composition import compose, overrides_of, resolved
from arcbase.experiment.launch.process import set_up_process
from arcbase.experiment.launch.run import run
from arcbase.experiment.launch.shares import take_share
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.storage.sweep_folder import SweepFolder, job_name

# A job's compiled programs hold some 2,000 memory maps, and Linux allows a process 65,530.
_JOBS_PER_CACHE = 8
_jobs_run = itertools.count(1)


def run_as_job(config: Mapping[str, Any], command: Sequence[str]) -> dict[str, Any]:
    """`run`, in a process that may be new, may share the machine, and may go on to other jobs."""
    take_share()
    set_up_process()
    if next(_jobs_run) % _JOBS_PER_CACHE == 0:
        jax.clear_caches()
    return run(config, command)


def sweep_job(hydra: Any, command: Sequence[str]) -> float | None:
    """Returns the objective. A failure is noted for the end of the sweep, which goes on."""
    sweep, name = SweepFolder(hydra.sweep.dir), job_name(command)
    try:
        composition.refuse_login_node(hydra.launcher)
        composed = compose(overrides_of(hydra), hydra.job.config_name)
        config: dict[str, Any] = resolved(composed) | {"run_dir": str(sweep.path / name)}
        config["logger"]["wandb"]["group"] = config["logger"]["wandb"]["group"] or sweep.path.name
        if run_as_job(config, command) and composition.kind_of(hydra.sweeper) != "Basic":
            return _objective(RunFolder(config["run_dir"]), config["objective"])
    except Exception as error:
        reason = str(error) if isinstance(error, InputError | RunError) else traceback.format_exc()
        warn(f"{name} failed: {reason}")
        sweep.note_failure(name, reason)
    return None


def _objective(folder: RunFolder, metric: str) -> float:
    """Its mean over seeds and evaluations, so that of two runs that end alike the quicker wins.

    It is read from metrics.jsonl, which has no test scores.
    """
    values = [row.get(metric) for row in folder.metrics()]
    if None in values:
        raise InputError(f"objective={metric} is not in every line of {folder.path}/metrics.jsonl.")
    return statistics.fmean(values)  # type: ignore[arg-type]
