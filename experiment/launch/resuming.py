"""The rules for picking a run up again: what may change, and what it keeps of its own."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from arcbase.envs import InputError
from arcbase.envs.settings import flatten, is_within, key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.launch import wandb_variables
from arcbase.experiment.launch.composition import overridden
from arcbase.experiment.schema import Budget, check_run_path, path_keys
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.storage.migrations import migrated_command, migrated_config
from arcbase.experiment.storage.run_folder import LAUNCH_KEYS, RunFolder, differences, is_free


def run_asked_for(
    values: dict[str, Any], overrides: Sequence[str]
) -> tuple[dict[str, Any], Sequence[str] | None]:
    """The config and command. If no override names an experiment, a stored run keeps its own."""
    check_run_path(path := str(values["run_dir"] or "outputs"))
    if not (values["run_dir"] and RunFolder(path).holds_run()) or _experiment(overrides):
        return values, overrides
    folder = RunFolder(path)
    stored = folder.config() | {key: values[key] for key in LAUNCH_KEYS}
    started = folder.record().get("command") or ()
    stored["logger"]["wandb"] |= wandb_variables.for_resuming(values, started)
    return overridden(stored, overrides) | {"run_dir": path}, None


def starts_anew(
    folder: RunFolder, values: Mapping[str, Any], data: Mapping[str, Any], budget: Budget
) -> bool:
    """Otherwise it resumes. Raises if it can do neither."""
    if not folder.holds_run():
        return True
    changes = "; ".join(_changes(folder, values, data, budget))
    if not _has_learned(folder):
        if changes:
            warn(f"Nothing was learned in {folder.path}, so it starts anew ({changes}).")
        return bool(changes) or folder.record()["planned_updates"] != budget.num_updates
    if changes:
        raise InputError(
            f"{folder.path} holds a different experiment, by its config.yaml and run.json: "
            f"{changes}. Give run_dir alone to resume it as it was, or give another run_dir."
        )
    return False


def _has_learned(folder: RunFolder) -> bool:
    """If not, as after running out of memory, another experiment may have the folder."""
    answered = (folder.path / "answers.jsonl").exists() or folder.holds_summary()
    return bool(Checkpoints(folder).places() or answered or folder.metrics())


def _changes(
    folder: RunFolder, values: Mapping[str, Any], data: Mapping[str, Any], budget: Budget
) -> list[str]:
    """What keeps this config from resuming the run. Test outputs play no part in training."""
    stored, record = folder.config(), folder.record()
    differing = differences(stored, values)
    if "dataset_hash" in data:  # So the file may move.
        differing.pop("agent.dataset", None)
    found = [f"{key}: {old} there, {new} here" for key, (old, new) in differing.items()]
    least = record["planned_updates"] * budget.steps_per_update
    least = max(least, folder.summary()["step"] if folder.holds_summary() else 0)
    if budget.final_step < least:
        old, new = (config["arch"]["total_timesteps"] for config in (stored, values))
        found.append(f"arch.total_timesteps: {old} there, {new} here (at least {least})")
    return found or [
        f"{key}: {value} there, {data.get(key)} here "
        f"({'the data set has' if key == 'dataset_hash' else 'the task files have'} changed)"
        for key, value in record["data"].items()
        if value != data.get(key) and not key.endswith("test_output_hash")
    ]


def check_checkpoints(folder: RunFolder, budget: Budget) -> None:
    """Refuses to train from the beginning over what has been learned."""
    checkpoints = Checkpoints(folder)
    steps = checkpoints.steps()
    if steps and steps[0] > budget.final_step:
        raise InputError(
            f"{checkpoints.path} has none from before step {steps[0]}, so arch.total_timesteps "
            "cannot be less than that."
        )
    if not steps and folder.holds_summary():
        raise InputError(
            f"{checkpoints.path} has no checkpoint to go on from. Use another run_dir."
        )


def take_back_extension(folder: RunFolder, values: Mapping[str, Any], budget: Budget) -> None:
    """If the budget is that of the summary again, the run is finished as it was."""
    step, stored = budget.final_step, folder.config()
    extended = float(stored["arch"]["total_timesteps"]) > step
    if extended and folder.holds_summary() and folder.summary()["step"] == step:
        rows = [row for row in folder.metrics() if row["step"] <= step]
        Checkpoints(folder).rewind(step)
        folder.write_metrics(rows)
        folder.mark(finished=True)
        folder.write_config(values)


def is_finished(folder: RunFolder, data: Mapping[str, Any], budget: Budget) -> bool:
    if not (folder.record()["finished"] and folder.holds_summary()):
        return False
    summary = folder.summary()
    if outputs_changed(summary, data):
        warn("The test outputs have changed since this run was scored, so it is scored again.")
        return False
    return summary["step"] == budget.final_step


def outputs_changed(scored_on: Mapping[str, Any], data: Mapping[str, Any]) -> bool:
    """False if that is unknown."""
    keys = (key for key in data if key.endswith("test_output_hash"))
    return any(scored_on.get(key) not in (None, data[key]) for key in keys)


def saved(values: Mapping[str, Any]) -> dict[str, Any]:
    """What the parameters that a run goes on from, or starts from, bind it to."""
    for key in filter(values.get, ("run_dir", "init_from")):
        if (folder := RunFolder(values[key])).holds_run() and _has_learned(folder):
            record, then, now = folder.record(), folder.config()["env"], values["env"]
            pinned = {
                name: x for name, x in record["pinned"].items() if then[name] == now.get(name)
            }
            canvas = record["data"].get("canvas") if key == "run_dir" else None
            return {"canvas": canvas, "pinned": pinned}
    return {}


def kept_settings(values: Mapping[str, Any], command: Sequence[str]) -> dict[str, Any]:
    """The sections of the config that give way to those of a stored run."""
    kept = _with_stored_network(values, command) if values["init_from"] else values
    kept = _with_stored_defaults(kept, command) if values["run_dir"] else kept
    return {key: section for key, section in kept.items() if section != values.get(key)}


def _with_stored_network(values: Mapping[str, Any], command: Sequence[str]) -> Mapping[str, Any]:
    """`init_from` needs the network as it was, if its defaults have changed since."""
    if not (folder := RunFolder(values["init_from"])).holds_run():
        return values  # It may have gone since this run began.
    stored, named = folder.config()["network"], {*map(key_of, command)}
    if stored.get("name") != values["network"].get("name"):
        return values
    own = {key: value for key, value in values["network"].items() if f"network.{key}" in named}
    if stored | own != values["network"]:
        warn(f"The network has the settings of {folder.path}, so that its parameters fit.")
    return {**values, "network": stored | own}


def _with_stored_defaults(values: Mapping[str, Any], command: Sequence[str]) -> Mapping[str, Any]:
    """The command that started a run means what it meant then, whatever has become of defaults."""
    folder = RunFolder(values["run_dir"])
    if not folder.holds_run() or not _has_learned(folder):
        return values
    stored = folder.config()
    differing = differences(stored, migrated_config(values))  # It may name a class that has moved.
    started = migrated_command(folder.record(), command, differing)
    if started is None or _experiment(started) != _experiment(command):
        return values

    # The same words may now stand for another file, or for another value of a variable.
    outside = [*path_keys(values), *(key_of(each) for each in command if "${" in each)]
    old, new = dict(flatten(stored)), dict(flatten(values))
    changed = (key for key in old | new if old.get(key, ...) != new.get(key, ...))
    retuned = [key for key in changed if not (is_free(key) or is_within(key, *outside))]
    if not retuned:
        return values
    if (budget := "arch.total_timesteps") not in map(key_of, command):
        retuned += [budget] * (old[budget] != new[budget])  # Or a new default would extend the run.
    result = copy.deepcopy(dict(values))
    for key in retuned:
        _copy(key.split("."), stored, result)
    kept = ", ".join(f"{key}={old.get(key)}" for key in retuned)
    warn(f"Today's defaults differ from this run's, which keeps its own: {kept}.")
    return result


def _experiment(command: Sequence[str]) -> list[str]:
    return sorted(override for override in command if not is_free(key_of(override)))


def _copy(path: Sequence[str], stored: Any, target: Any) -> None:
    name, *rest = path
    if name not in stored:
        target.pop(name, None)
    elif rest and isinstance(stored[name], dict) and isinstance(target.get(name), dict):
        _copy(rest, stored[name], target[name])
    else:
        target[name] = stored[name]
