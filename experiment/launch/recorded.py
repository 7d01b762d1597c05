"""The settings of `env` that an offline agent's data set knows, as overrides."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from arcbase.envs.datasets.episodes import explained_damage
from arcbase.envs.settings import find_target, key_of

_OF_THE_RUN = "name", "scenario", "training", "canvas", "wrappers"


def recorded_settings(config: DictConfig, overrides: Sequence[str]) -> list[str]:
    """None for a key that the command names, or for a run that has chosen another `env`."""
    path, named = Path(str(config.agent.dataset)).expanduser(), {*map(key_of, overrides)}
    offline = "dataset" in getattr(find_target("agent", config.agent), "path_keys", ())  # type: ignore[arg-type]
    if not (offline and path.is_file()):  # The agent reports a missing file.
        return []
    with explained_damage(f"the data set {path}"), path.open("rb") as file:
        arrays = np.lib.npyio.NpzFile(file)
        arc, env = (json.loads(str(arrays.get(key, "null"))) for key in ("settings", "env"))
        own: dict[str, Any] = {k: x for k, x in (env or {}).items() if k not in _OF_THE_RUN}
        if arc:
            own = {f"action.{key}": arc["action"].get(key) for key in ("mode", "custom")}
        name = env["name"] if env else "arc"
        values = {
            f"env.{key}": json.dumps(x, ensure_ascii=False) for key, x in own.items() if x != []
        }
        if not name.isidentifier() or "${" in str(values):
            raise ValueError("its settings are not plain values")
    if config.env.get("name") != name:
        if not env or "env" in named or config.hydra.runtime.choices.env != "arc":
            return []
        values["env"] = name
    return [f"{key}={value}" for key, value in values.items() if key not in named]
