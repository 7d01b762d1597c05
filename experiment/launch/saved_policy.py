"""Opens a run folder for the commands that play its policy."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from arcbase.agents.interface import Params
from arcbase.envs import InputError
from arcbase.envs.settings import key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch import idle_settings
from arcbase.experiment.launch.composition import overridden
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.resuming import outputs_changed
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.schema import Config, check_run_path
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.devices import warn_if_no_gpu
from arcbase.experiment.training.snapshots import load_params

LESS_MEMORY = "Free the device, or play fewer tasks or episodes at a time."


def load_policy(
    run: str, overrides: Sequence[str] = (), checkpoint: str = "latest", with_sets: bool = False
) -> tuple[RunFolder, Setup, int, dict[int, Params]]:
    """The folder, its setup after the overrides, the checkpoint's step, and parameters by seed."""
    check_run_path(run)
    folder = RunFolder.existing(run)
    stored, data = folder.config(), folder.record()["data"]
    if "_target_" not in stored["agent"]:
        raise InputError(f"{folder.path} has the scores of an outside agent, and no policy.")
    keys = [key_of(override) for override in overrides]
    stored["evaluation"]["best_on"] = None
    if not with_sets or "evaluation.sets" in keys:  # Other sets replace the run's own.
        stored["evaluation"]["sets"] = None
    for key in keys:
        fixed = Config.model_fields.keys() - {"env", "reward", "evaluation"}
        if key.partition(".")[0] in fixed and not key.startswith("agent.evaluation_"):
            raise InputError(
                f"{key} belongs to the saved policy; override env, reward or evaluation."
            )

    config = overridden(_ready_for(keys, stored), overrides)
    idle_settings.check_for_evaluation(keys, config)
    # With evaluation.scenario=null they are the training tasks, which are the run's own too.
    to_training = "evaluation.scenario" in keys and config["evaluation"]["scenario"] is None
    named = [key for key in keys if not (to_training and key == "evaluation.scenario")]
    own_tasks = not any("scenario" in key or key == "env.canvas" for key in named)
    if "scenario" in config["env"]:
        _evaluate_on(config, config["evaluation"]["scenario"])
        # What steered the training need not suit the tasks that are played now.
        unsteered: dict[str, Any] = {"task_weights": None, "generator": {}, "training": {}}
        config["env"] |= {key: value for key, value in unsteered.items() if key in config["env"]}
        config["sampler"] = {"_target_": "arcbase.envs.samplers.TaskSampler"}
    setup = prepare(config, saved_canvas=data.get("canvas"), own_tasks=own_tasks)
    step, params = load_params(setup.parts, folder, _step(folder, checkpoint))
    if len(params) != len(seeds := setup.config.arch.seeds):
        raise InputError(
            f"{Checkpoints(folder).path} holds {len(params)} seeds, and the config {len(seeds)}."
        )

    now = setup.describe()
    before = data.get("task_hash" if to_training else "evaluation_task_hash")
    # Generated tasks have no files, and an endless scenario's own are not the ones played.
    changed = own_tasks and setup.scenarios.training and before != now["evaluation_task_hash"]
    own_sets = [f"{name}/task_hash" for name in stored["evaluation"]["sets"] or ()]
    if changed or any(now.get(key) not in (None, data.get(key)) for key in own_sets):
        warn("The task files have changed since this run was trained.")
    if data["evaluation_task_hash"] == now["evaluation_task_hash"] and outputs_changed(data, now):
        warn(
            "The test outputs have changed, so the run's own test scores are stale. Training "
            f"with run_dir={folder.path} scores it again."
        )
    idle_settings.warn_of(setup, overrides)
    warn_if_no_gpu()
    return folder, setup, step, dict(zip(seeds, params, strict=True))


def one_seed(params: Mapping[int, Params], seed: int | None) -> int:
    if seed is not None and seed not in params:
        raise InputError(f"The run has no seed {seed}; it has {list(params)}.")
    return min(params) if seed is None else seed


def _ready_for(keys: Sequence[str], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Only the evaluated tasks are loaded, so `env.scenario` may name them too."""
    config = copy.deepcopy(dict(stored))
    if "scenario" in config["env"]:
        if not any(key.startswith("evaluation.scenario") for key in keys):
            _evaluate_on(config, config["evaluation"]["scenario"])
        if "env.scenario.name" in keys:
            config["env"]["scenario"] |= {"path": None, "tasks": None}
            config["env"]["scenario"].pop("mix", None)
    return config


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
        raise InputError(f"{folder.metrics_file} has no evaluation of a checkpoint yet.")
    return best
