"""Opens a run folder for the commands that play its policy."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from arcbase.envs import InputError
from arcbase.envs.settings import key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch.composition import overridden
from arcbase.experiment.launch.setup import Setup, prepare
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.snapshots import load_params


def load_policy(
    run: str, overrides: Sequence[str] = (), checkpoint: str = "latest"
) -> tuple[RunFolder, Setup, int, dict[int, Any]]:
    """The folder, its setup after the overrides, the checkpoint's step, and parameters by seed."""
    folder = RunFolder.existing(run)
    stored = folder.config()
    keys = [key_of(override) for override in overrides]
    for key in keys:
        if key.partition(".")[0] in stored.keys() - {"env", "reward", "evaluation"}:
            raise InputError(
                f"{key} belongs to the saved policy; override env, reward or evaluation."
            )

    # Only the evaluated tasks are loaded, so either key may name them.
    config = copy.deepcopy(stored)
    if "scenario" in config["env"]:
        _evaluate_on(config, config["evaluation"]["scenario"])
        if "env.scenario.name" in keys:
            _evaluate_on(config, "")
        config = overridden(config, overrides)
        _evaluate_on(config, config["evaluation"]["scenario"])
        config["env"]["task_weights"] = None
        if stored["env"]["canvas"] is None and not any(map(_changes_canvas, keys)):
            config["env"]["canvas"] = folder.record()["data"]["canvas"]
    else:
        config = overridden(config, overrides)
    setup = prepare(config)

    before, now = folder.record()["data"]["evaluation_task_hash"], setup.describe()
    if before != now["evaluation_task_hash"] and not any(map(_changes_canvas, keys)):
        warn("The task files have changed since this run was trained.")
    step, params = load_params(setup.parts, folder, _step(folder, checkpoint))
    return folder, setup, step, dict(zip(setup.config.arch.seeds, params, strict=True))


def _changes_canvas(key: str) -> bool:
    return "scenario" in key or key == "env.canvas"


def _evaluate_on(config: dict[str, Any], scenario: Any) -> None:
    if scenario is not None:
        given = scenario if isinstance(scenario, Mapping) else {"name": scenario}
        config["env"]["scenario"] = {"path": None, "tasks": None, **given}
        config["evaluation"]["scenario"] = None


def _step(folder: RunFolder, checkpoint: str) -> int | None:
    if checkpoint == "latest":
        return None
    if checkpoint.isdecimal():
        return int(checkpoint)
    if checkpoint != "best":
        raise InputError(f"--checkpoint takes latest, best or a step, not '{checkpoint}'.")
    if (best := Checkpoints(folder).best()) is None:
        raise InputError(f"{folder.path} has no evaluated checkpoint yet.")
    return best
