"""From a run's config to its wrapped training and evaluation environments."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.interface import Environment
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics

# For each `env.name`, the module whose `from_config` gives its two bare environments.
_FAMILIES = {"arc": "arcbase.envs.arc.build"}

type Built = tuple[Environment, Any]


def make_env(config: Mapping[str, Any]) -> tuple[Built, Built]:
    """`(env, params)` for training, which resets itself, and for evaluation, which does not.

    `config` is a whole run config, as a dict or as Hydra composes it.
    """
    name = config["env"].get("name", "arc")
    if name not in _FAMILIES:
        raise InputError(f"env.name={name} is not known.{near_matches(str(name), _FAMILIES)}")
    training, evaluation = import_module(_FAMILIES[name]).from_config(config)
    return (
        (AutoReset(EpisodeMetrics(training[0])), training[1]),
        (EpisodeMetrics(evaluation[0]), evaluation[1]),
    )
