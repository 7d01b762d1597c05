"""arcbase [-m] [overrides]: train."""

import argparse
import os
import sys
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from arcbase.envs.settings import key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch import composition, reading, resuming
from arcbase.experiment.launch.composition import compose, overrides_of, resolved
from arcbase.experiment.launch.process import command, explained_errors
from arcbase.experiment.launch.run import run

_until_the_end = ExitStack()  # of the command. Hydra pickles a callback, so it cannot hold this.


def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra leaves the reporting to us.
    flags, overrides = _arguments()
    folders = filter(None, [flags.config_path or composition.CONFIGS, flags.config_dir])
    # Python 3.14 checks an option's help as it is added, and one of Hydra's is not text.
    as_text = patch("argparse.ArgumentParser._check_help", _help_as_text, create=True)
    with command(), as_text, composition.configs_in(*folders), _until_the_end:
        _until_the_end.callback(setattr, sys, "argv", sys.argv)
        others = [each for each in sys.argv[1:] if each not in overrides]
        if flags.cfg or flags.info or flags.help:  # Hydra shows the config, and calls no `train`.
            with hydra.initialize(None, "arcbase", version_base="1.3"):
                overrides = overrides_of(compose(overrides, flags.config_name).hydra)
        sys.argv = [sys.argv[0], *map(reading.quoted, overrides), *others]
        # Not as a decorator, so that a launcher can send `train` to another process by its name.
        hydra.main(None, "config", version_base="1.3")(train)()


def _arguments() -> tuple[argparse.Namespace, list[str]]:
    """The flags of Hydra's that we need before it starts, and the overrides."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--config-path", "-cp")
    parser.add_argument("--config-dir", "-cd")
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--cfg", "-c")
    parser.add_argument("--info", "-i", nargs="?", const="all")
    parser.add_argument("--help", "-h", action="store_true")
    flags, rest = parser.parse_known_args()
    return flags, [each for each in rest if each[:1] == "~" or ("=" in each and each[0] != "-")]


def _help_as_text(parser: Any, option: Any) -> None:
    option.help = option.help and str(option.help)


class StartSweep(Callback):
    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        from arcbase.experiment.launch import sweeps  # A single run needs no launcher.

        with explained_errors():  # Hydra turns a callback's exception into a warning.
            _until_the_end.enter_context(sweeps.sweep(config))


def train(_: DictConfig) -> float | None:
    """What Hydra calls: once, or for each job of a sweep. Its config has no overlays yet."""
    settings: Any = HydraConfig.get()
    typed = [*map(reading.unquoted, settings.overrides.task)]
    if settings.mode == RunMode.MULTIRUN:
        from arcbase.experiment.launch import jobs

        return jobs.sweep_job(settings, typed)
    with explained_errors():  # before Hydra adds its own lines
        _check_single_run(settings)
        config = compose(overrides_of(settings), settings.job.config_name)
        run(*resuming.run_asked_for(resolved(config), typed))
    return None


def _check_single_run(settings: DictConfig) -> None:
    """Hydra's own `settings` are for sweeps, and it would ignore them without a word."""
    composition.refuse_login_node(settings.launcher)
    for key in map(key_of, overrides_of(settings)):
        if key.startswith(("hydra/launcher", "hydra/sweeper", "hydra.sweep", "objective")):
            warn(f"{key} has no effect: it needs -m.")
    if settings.run.dir != ".":
        warn("hydra.run.dir has no effect: run_dir names the run's folder.")
