"""Opens a run folder for the commands that play its policy, or run its solver again."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arcbase.agents.interface import Params
from arcbase.envs import InputError
from arcbase.envs.settings import is_within, key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch.composition import overridden
from arcbase.experiment.launch.prepare import Saved, prepare_scoring
from arcbase.experiment.launch.resuming import outputs_changed
from arcbase.experiment.launch.setup import Setup
from arcbase.experiment.launch.weights import load_params
from arcbase.experiment.schema import Config, check_run_path
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.devices import warn_if_no_gpu

LESS_MEMORY = "Free the device, or play fewer tasks or episodes at a time."
_CHANGEABLE = "env.", "reward.", "evaluation.", "agent.evaluation_", "arch.num_workers"


class SavedPolicy(NamedTuple):
    folder: RunFolder
    setup: Setup  # after the overrides
    step: int  # of the checkpoint
    params: dict[int, Params]  # by seed


def load_policy(
    run: str, overrides: Sequence[str] = (), checkpoint: str = "latest", with_sets: bool = False
) -> SavedPolicy:
    check_run_path(run)
    folder = RunFolder.existing(run)
    record, keys = folder.record(), [key_of(override) for override in overrides]
    config, data = _asked_for(folder, overrides, with_sets), record["data"]
    # With evaluation.scenario=null they are the training tasks, which are the run's own too.
    to_training = "evaluation.scenario" in keys and config["evaluation"]["scenario"] is None
    named = [key for key in keys if not (to_training and key == "evaluation.scenario")]
    own_tasks = not any("scenario" in key or key == "env.canvas" for key in named)
    pinned = {name: x for name, x in record["pinned"].items() if f"env.{name}" not in keys}
    setup = prepare_scoring(config, Saved(data.get("canvas"), pinned), own_tasks)
    for key in keys:
        if is_within(key, *(f"env.{name}" for name in setup.env.training_only)):
            raise InputError(
                f"{key} is for training only: an evaluation plays episodes as they are."
            )
    seeds, step = setup.config.arch.seeds, setup.budget.final_step
    params: list[Params] = [None] * len(seeds)
    if setup.agent:
        step, params = load_params(setup, folder, _step(folder, checkpoint))
    elif checkpoint not in ("latest", str(step)):
        raise InputError(
            f"{folder.path} is a solver's run, which has no checkpoints to choose from."
        )
    if len(params) != len(seeds):
        raise InputError(
            f"{Checkpoints(folder).path} holds {len(params)} seeds, and the config {len(seeds)}."
        )
    before = data.get("task_hash" if to_training else "evaluation_task_hash")
    # The training tasks may be others than those played: endless ones, or several scenarios.
    comparable = own_tasks and not (to_training and before != data["evaluation_task_hash"])
    changed = comparable and before != setup.data["evaluation_task_hash"]
    own_sets = [] if "evaluation.sets" in keys else [f"{name}/task_hash" for name in setup.sets]
    if changed or any(setup.data[key] != data.get(key) for key in own_sets):
        warn("The task files have changed since this run was trained.")
    same_tasks = data["evaluation_task_hash"] == setup.data["evaluation_task_hash"]
    if same_tasks and outputs_changed(data, setup.data):
        warn(
            "The test outputs have changed, so the run's own test scores are stale. Training "
            f"with run_dir={folder.path} scores it again."
        )
    setup.warn_of_idle_keys(overrides)
    warn_if_no_gpu()
    return SavedPolicy(folder, setup, step, dict(zip(seeds, params, strict=True)))


def one_seed(params: Mapping[int, Params], seed: int | None) -> int:
    if seed is not None and seed not in params:
        raise InputError(f"The run has no seed {seed}; it has {list(params)}.")
    return min(params) if seed is None else seed


def _asked_for(folder: RunFolder, overrides: Sequence[str], with_sets: bool) -> dict[str, Any]:
    """The stored config with the overrides. Here `env.scenario` names the tasks to play too."""
    stored, keys = folder.config(), [key_of(override) for override in overrides]
    if "_target_" not in stored["agent"]:
        raise InputError(f"{folder.path} has the scores of an outside agent, and no policy.")
    for key in keys:
        fixed = key.partition(".")[0] in Config.model_fields and not f"{key}.".startswith(
            _CHANGEABLE
        )
        if fixed:
            raise InputError(
                f"{key} belongs to the saved policy; override env, reward or evaluation."
            )
    evaluation, env = stored["evaluation"], stored["env"]
    evaluation["best_on"] = None
    if not with_sets or "evaluation.sets" in keys:  # Other sets replace the run's own.
        evaluation["sets"] = None
    if named := [key for key in keys if is_within(key, "env.scenario") and "scenario" in env]:
        if any(is_within(key, "evaluation.scenario") for key in keys):
            if overridden(stored, overrides)["evaluation"]["scenario"] is not None:
                warn(f"{named[0]} has no effect: evaluation.scenario names the tasks to play.")
        else:
            played = evaluation["scenario"] or env["scenario"]
            played = played if isinstance(played, Mapping) else {"name": played}
            kept = {"name": None} if "env.scenario.name" in keys else played
            env["scenario"], evaluation["scenario"] = {"path": None, "tasks": None, **kept}, None
    return overridden(stored, overrides)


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
