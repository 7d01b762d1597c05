"""Hydra's side of the config: resolvers, composing, and its errors put plainly."""

import copy
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from unittest.mock import patch

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.settings import flatten
from arcbase.experiment.launch import reading, tuning, wandb_variables
from arcbase.experiment.schema import NO_HEADER

CONFIGS = "pkg://arcbase.configs"
CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError)


@contextmanager
def extended_hydra() -> Iterator[None]:
    """Gives Hydra our loader, reader and resolvers, for this block only. It has no such hooks."""
    with (
        patch("hydra._internal.hydra.ConfigLoaderImpl", _Loader),
        patch("hydra.core.override_parser.overrides_parser.HydraOverrideVisitor", reading.Visitor),
        patch("hydra._internal.config_repository.SourcesRegistry.resolve", reading.source_class),
        patch.object(BaseContainer, "_resolvers", dict(BaseContainer._resolvers)),
    ):
        setup_globals()
        OmegaConf.register_new_resolver("sweep_dir", _sweep_dir, replace=True)
        OmegaConf.register_new_resolver("wandb_variable", wandb_variables.resolve, replace=True)
        yield


class _Loader(ConfigLoaderImpl):
    """A launcher sends it along with each job, so the job's process composes as ours does."""

    @extended_hydra()
    def load_configuration(
        self, config_name: str | None, overrides: list[str], *args: Any, **kwargs: Any
    ) -> DictConfig:
        config = super().load_configuration(config_name, overrides, *args, **kwargs)
        if not (added := [*tuning.overlays(self, config, overrides)]):
            return config
        tuned = super().load_configuration(config_name, [*overrides, *added], *args, **kwargs)
        tuned.hydra.overrides = config.hydra.overrides  # A sweep names its jobs by these.
        return tuned


def _sweep_dir(started: str, *, _root_: DictConfig) -> str:
    return os.path.expanduser(str(_root_.run_dir or f"outputs/{started}_sweep"))


@extended_hydra()
def load_config(overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The config that the command line would give for these overrides."""
    loader = _Loader(create_config_search_path(CONFIGS))
    try:
        return resolved(loader.load_configuration("config", [*overrides], RunMode.RUN, False))
    except CONFIG_ERRORS as error:
        raise explain(error) from None


@extended_hydra()
def overridden(config: Mapping[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A stored config with key=value overrides, in Hydra's syntax."""
    result = copy.deepcopy(dict(config))
    for override in OverridesParser.create().parse_overrides(list(overrides)):
        *parents, leaf = override.key_or_group.split(".")
        node: Any = result
        for parent in parents:
            node = node.get(parent) if isinstance(node, dict) else None
        if not isinstance(node, dict) or not (leaf in node or override.is_add()):
            raise unknown_key(override.key_or_group, result)
        if override.is_sweep_override() or override.is_delete():
            raise InputError(f"'{override.input_line}' must set one value here.")
        node[leaf] = override.value()
    return result


def resolved(config: DictConfig) -> dict[str, Any]:
    """Without Hydra's own settings."""
    keys: Any = [key for key in config if key != "hydra"]
    own = OmegaConf.masked_copy(config, keys)
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    return values


def unknown_key(key: str, values: Mapping[str, Any]) -> InputError:
    lines = files("arcbase.configs").joinpath("jaxarc_keys.txt").read_text("utf-8").splitlines()
    if ours := dict(map(str.split, lines[1:])).get(key):
        return InputError(f"{key} is JaxARC's or Stoix's. Ours is {ours}: see docs/from-jaxarc.md.")
    keys = [*values, *(name for name, _ in flatten(values))]
    same_ending = [name for name in keys if name.endswith(f".{key.rpartition('.')[2]}")]
    hint = near_matches(key, keys) or near_matches(key.rpartition(".")[2], same_ending)
    return InputError(f"Unknown config key '{key}'.{hint}")


def explain(error: Exception) -> InputError:
    """One message for an error of Hydra's or OmegaConf's, with near matches."""
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and "env/jaxarc" in str(error.missing_cfg_file):
        return InputError("env=jaxarc is JaxARC's. Ours is env=arc: see docs/from-jaxarc.md.")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return InputError(f"{group}={option} is not known.{near_matches(option, error.options)}")
    if isinstance(error, OverrideParseException):
        if re.search("[\udc80-\udcff]", error.override):  # Python's stand-ins for other bytes
            return InputError(f"The override {error.override!a} is not in UTF-8. Rename the path.")
        return InputError(
            f"Cannot read the override '{error.override}' ({message.splitlines()[0]}). Write "
            "key=value; text with commas, brackets or other scripts goes in quotes: \"key='text'\"."
        )
    if match := re.match(r"In '(experiment/[^']+)'.*@experiment\.", message, re.DOTALL):
        return InputError(f"In {match[1]}.yaml, {NO_HEADER}.")
    if match := re.match(r"Could not override '([^']+)'", message):
        # The node that refused the key knows the config as it had been composed so far.
        values = _composed_so_far(error.__cause__) or load_config()
        return unknown_key(match[1], {**values, "experiment": None})
    cause = f" {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
    return InputError(" ".join(message.partition("\n\nConfig search path")[0].split()) + cause)


def _composed_so_far(cause: BaseException | None) -> dict[str, Any]:
    node = getattr(cause, "parent_node", None)
    values: Any = {} if node is None else OmegaConf.to_container(node._get_root())
    return {key: value for key, value in values.items() if key != "hydra"}
