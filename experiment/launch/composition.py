"""Hydra's side of the config: resolvers, composing, and its errors put plainly."""

import copy
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.resources import files
from typing import Any

import hydra
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.settings import flatten
from arcbase.experiment.launch import reading, tuning, wandb_variables
from arcbase.experiment.schema import NO_HEADER

CONFIGS = str(files("arcbase.configs"))
CONFIG_ERRORS = (HydraException, OmegaConfBaseException, YAMLError)
_folders: ContextVar[Sequence[str]] = ContextVar("folders", default=())


class _SearchPath(SearchPathPlugin):
    """A plugin stays registered, so for any other app in this process it adds no folder."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in reversed(_folders.get()):
            search_path.append("arcbase", f"arcbase://{folder}", SearchPathQuery(provider="hydra"))


@contextmanager
def configs_in(*folders: str) -> Iterator[None]:
    """Hydra has these folders and our resolvers in this block. A user's own app waits meanwhile."""
    Plugins.instance().register(reading.Folder)
    Plugins.instance().register(_SearchPath)
    resolvers: Any = {"sweep_dir": _sweep_dir, "wandb_variable": wandb_variables.resolve}
    with ExitStack() as after:
        for name, resolver in resolvers.items():
            if not OmegaConf.has_resolver(name):
                OmegaConf.register_new_resolver(name, resolver)
                after.callback(OmegaConf.clear_resolver, name)
        after.callback(_folders.reset, _folders.set([*map(os.path.abspath, folders)]))
        after.callback(JobRuntime().set, "name", JobRuntime().get("name"))
        after.callback(VersionBase.set_instance, copy.copy(VersionBase.instance()))
        after.callback(GlobalHydra.set_instance, copy.copy(GlobalHydra.instance()))
        GlobalHydra.instance().clear()
        yield


def _sweep_dir(started: str, *, _root_: DictConfig) -> str:
    return os.path.expanduser(str(_root_.run_dir or f"outputs/{started}_sweep"))


def compose(overrides: Sequence[str], name: str = "config") -> DictConfig:
    """With overlays and sizes, which `hydra.main` knows nothing of. Hydra must be initialised."""
    given = [*map(reading.quoted, overrides)]
    config = hydra.compose(name, given, return_hydra_config=True)
    if OmegaConf.select(config, "agent.dataset"):
        from arcbase.experiment.launch.recorded import recorded_settings

        given = [*recorded_settings(config, given), *given]
        config = hydra.compose(name, given, return_hydra_config=True)
    if overlays := [*tuning.overlays(config, given)]:
        config = hydra.compose(name, given := given + overlays, return_hydra_config=True)
    if sizes := [*tuning.gpu_sizes(config)]:
        config = hydra.compose(name, given + sizes, return_hydra_config=True)
    reading.refuse_numbers(_unresolved(config))
    return config


def overrides_of(settings: DictConfig) -> list[str]:
    """All that Hydra was given, from its own `settings`, with the interpolations kept."""
    return [*_unresolved(settings.overrides.hydra), *_unresolved(settings.overrides.task)]


def _unresolved(node: Any) -> Any:
    return OmegaConf.to_container(node)


def load_config(overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The config that the command line would give for these overrides."""
    with configs_in(CONFIGS), hydra.initialize(None, "arcbase", version_base="1.3"):
        try:
            return resolved(compose(overrides))
        except CONFIG_ERRORS as error:
            raise explain(error) from None


def overridden(config: Mapping[str, Any], overrides: Sequence[str]) -> dict[str, Any]:
    """A stored config with key=value overrides, in Hydra's syntax."""
    result = copy.deepcopy(dict(config))
    for override in OverridesParser.create().parse_overrides([*map(reading.quoted, overrides)]):
        *parents, leaf = override.key_or_group.split(".")
        node: Any = result
        for parent in parents:
            node = node.get(parent) if isinstance(node, dict) else None
        if not isinstance(node, dict) or not (leaf in node or override.is_add()):
            raise unknown_key(override.key_or_group, result)
        if override.is_sweep_override() or override.is_delete():
            raise InputError(f"'{override.input_line}' must set one value here.")
        node[leaf] = reading.with_names_as_text(override.value(), override.key_or_group)
    return result


def resolved(config: DictConfig) -> dict[str, Any]:
    """Without Hydra's own settings."""
    keys: Any = [key for key in config if key != "hydra"]
    own = OmegaConf.masked_copy(config, keys)
    values = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    return reading.with_names_as_text(values)


def kind_of(plugin: DictConfig) -> str:
    """Basic, Joblib, Local or Slurm for a launcher; Basic or Optuna for a sweeper."""
    return str(plugin._target_).rpartition(".")[2].removesuffix("Launcher").removesuffix("Sweeper")


def refuse_login_node(launcher: DictConfig) -> None:
    """Hydra ignores a launcher without -m, and one that a swept config chooses."""
    if kind_of(launcher) == "Slurm" and "SLURM_JOB_ID" not in os.environ:
        raise InputError(
            "This run is meant for SLURM, but Hydra would start it on this machine. "
            "Give -m and hydra/launcher=slurm on the command line."
        )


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
        hint = near_matches(option, error.options) or f" Choose from {', '.join(error.options)}."
        return InputError(f"{group}={option} is not known.{hint}")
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
        values = load_config()
        # The section that refused the key knows what the chosen agent or environment has.
        if (section := getattr(error.__cause__, "parent_node", None)) is not None:
            name = getattr(error.__cause__, "full_key", "").rpartition(".")[0]
            values |= {name: _unresolved(section)} if name else _unresolved(section)
        values.pop("hydra", None)
        return unknown_key(match[1], {**values, "experiment": None})
    cause = f" {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
    return InputError(" ".join(message.partition("\n\nConfig search path")[0].split()) + cause)
