"""A sweep's jobs: their folder names, and a check before the first one starts."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from arcbase.envs import InputError
from arcbase.experiment.commands.shared import explained_errors
from arcbase.experiment.composition import CONFIG_ERRORS, key_of, resolved
from arcbase.experiment.setup import prepare


def job_name(overrides: Sequence[str]) -> str:
    """A folder name for a job of a sweep: its overrides, with a hash if they had to be cut."""
    ignored = ("run_dir", "logger", "checkpoint")
    text = ",".join(sorted(o for o in overrides if key_of(o).partition(".")[0] not in ignored))
    name = re.sub(r"[^\w.=,+-]", "_", text, flags=re.ASCII)[:150]
    suffix = "" if name == text else f"-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return name + suffix or "default"


class RefuseMistakes(Callback):
    """Stops a sweep that has a value with which no job can run, before Hydra makes its folder.

    A pairing that cannot work, such as DQN with masks, fails only its own job.
    """

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
            return  # Only a grid's jobs are known beforehand.

        @cache
        def problem(job: tuple[str, ...]) -> Exception | None:
            try:
                prepare(resolved(hydra.compose("config", list(job))))
            except (InputError, *CONFIG_ERRORS) as error:
                return error
            return None

        with explained_errors():
            preset = [f"{key}={v}" for key, v in (config.hydra.sweeper.params or {}).items()]
            axes = _axes([*preset, *config.hydra.overrides.task])
            jobs = list(itertools.product(*axes))
            for value in itertools.chain(*axes):
                own = [job for job in jobs if value in job]
                if (first := problem(own[0])) and all(map(problem, own)):
                    raise first


def _axes(overrides: Sequence[str]) -> list[list[str]]:
    """The values that each key takes, as overrides. A later mention of a key replaces the first."""
    axes = {}
    loader = GlobalHydra.instance().config_loader()
    for override in OverridesParser.create(loader).parse_overrides(list(overrides)):
        key = override.get_key_element()
        axes[key] = [str(override.input_line)]
        if override.is_discrete_sweep():
            axes[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
    return list(axes.values())
