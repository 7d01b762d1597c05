"""Environments as pure JAX functions. docs/api.md shows how to use them."""

from importlib import import_module
from typing import Any

from arcbase.envs.arc.build import make
from arcbase.envs.arc.operations import Op
from arcbase.envs.errors import InputError
from arcbase.envs.interface import TimeStep
from arcbase.envs.registry import (
    create_jumanji_env,
    make_env,
    to_gymnasium,
    to_gymnasium_vector,
    to_stoa,
)
from arcbase.envs.samplers import TaskSampler
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.scenarios import available_task_ids
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics, FlatActions, Wrapper

__all__ = [
    "Attempt",
    "AutoReset",
    "EpisodeMetrics",
    "FlatActions",
    "InputError",
    "Op",
    "TaskSampler",
    "TimeStep",
    "Trials",
    "Wrapper",
    "available_task_ids",
    "create_jumanji_env",
    "make",
    "make_env",
    "make_task_env",
    "run_program",
    "to_gymnasium",
    "to_gymnasium_vector",
    "to_stoa",
    "vocabulary",
]

_ON_DEMAND = {"Trials": "arcbase.envs.trials", "make_task_env": "arcbase.envs.arc_task.build"}
_ON_DEMAND |= dict.fromkeys(["run_program", "vocabulary"], "arcbase.envs.programs")


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name]), name)
