"""Lets the command that started a run resume it, even after a default has been retuned."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from arcbase.envs.settings import flatten, key_of
from arcbase.experiment.errors import warn
from arcbase.experiment.storage.run_folder import RunFolder, is_free

_TUNED = "agent.", "network.", "arch.total_num_envs", "arch.total_timesteps", "arch.num_evaluation"


def with_stored_defaults(values: Mapping[str, Any], command: Sequence[str]) -> Mapping[str, Any]:
    """The config, with the run's own value for each key that the command leaves to a default."""
    folder = RunFolder(values["run_dir"])
    if not folder.holds_run():
        return values
    stored, started = folder.config(), folder.record().get("command")
    if started is None:  # Format 1 has no command, so only tuned keys of the same agent count.
        if any(stored[key].get("name") != values[key].get("name") for key in ("agent", "network")):
            return values
    elif _experiment(started) != _experiment(command):
        return values

    old, new, named = dict(flatten(stored)), dict(flatten(values)), {*map(key_of, command)}
    retuned = [
        key
        for key in old | new
        if (key not in old or key not in new or old[key] != new[key])
        and not any(f"{key}.".startswith(f"{name}.") for name in named if "." in name)
        and (key.startswith(_TUNED) or (started is not None and not is_free(key)))
    ]
    if not retuned:
        return values
    result = copy.deepcopy(dict(values))
    for key in retuned:
        _copy(key.split("."), stored, result)
    kept = ", ".join(f"{key}={old.get(key)}" for key in retuned)
    warn(f"Today's defaults differ from this run's, which keeps its own: {kept}.")
    return result


def _experiment(command: Sequence[str]) -> list[str]:
    return sorted(override for override in command if not is_free(key_of(override)))


def _copy(path: Sequence[str], source: Any, target: Any) -> None:
    name, *rest = path
    if name not in source:
        target.pop(name, None)
    elif rest and isinstance(source[name], dict) and isinstance(target.get(name), dict):
        _copy(rest, source[name], target[name])
    else:
        target[name] = source[name]
