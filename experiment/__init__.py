"""From a config to a run folder."""

from importlib import import_module
from typing import Any

# Each is loaded when it is asked for, so that a run imports no data-set code.
_HOMES = {
    "load_config": "arcbase.experiment.launch.composition",
    "read_dataset": "arcbase.envs.datasets.episodes",
    "with_observations": "arcbase.envs.datasets.playback",
    "write_dataset": "arcbase.experiment.storage.datasets",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
