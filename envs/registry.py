"""From a run's config to its wrapped training and evaluation environments."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from arcbase.envs.classic.contexts import with_contexts
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.interface import Environment
from arcbase.envs.settings import find_class, instantiate
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics, Wrapper

if TYPE_CHECKING:
    import gymnasium

# For each `env.name`, the module whose `from_config` gives its two bare environments. Any other
# environment is one class, which `env._target_` names.
_FAMILIES = {name: f"arcbase.envs.{name}.build" for name in ("arc", "arc_task", "jumanji")}

type Built = tuple[Environment, Any]


def make_env(config: Mapping[str, Any]) -> tuple[Built, Built]:
    """`(env, params)` for training, which resets itself, and for evaluation, which does not.

    `config` is a whole run config, as a dict or as Hydra composes it.
    """
    values = dict(config["env"])
    name = values.get("name", "arc")
    evaluated = config.get("evaluation", {}).get("scenario") and name != "arc_task"
    if name != "arc" and (config.get("reward") or evaluated):
        key = "evaluation.scenario" if evaluated else "reward"
        raise InputError(f"{key} is for ARC only, not for env={name}.")
    if "_target_" in values:
        kind = find_class("env", values, Environment)  # type: ignore[type-abstract]
        has_its_own = "context" in getattr(kind, "__dataclass_fields__", ())
        if "wrappers" not in getattr(kind, "__dataclass_fields__", ()):
            values.pop("wrappers", None)
        contexts = None if has_its_own else values.pop("context", None)
        env = instantiate("env", values, Environment)  # type: ignore[type-abstract]
        training, evaluation = with_contexts(env, contexts)
    elif name in _FAMILIES:
        training, evaluation = import_module(_FAMILIES[name]).from_config(config)
    else:
        hint = near_matches(str(name), _FAMILIES)
        raise InputError(f"env.name={name} is not known, and there is no env._target_.{hint}")
    return (
        (AutoReset(wrapped(training[0], config["env"])), training[1]),
        (wrapped(evaluation[0], config["env"]), evaluation[1]),
    )


def wrapped(env: Environment, values: Mapping[str, Any]) -> Environment:
    """In `env.wrappers`, and then `EpisodeMetrics`. A class may have that key for its own use."""
    listed = () if hasattr(env.unwrapped, "wrappers") else values.get("wrappers") or ()
    if isinstance(listed, str | Mapping | int | float):
        raise InputError("env.wrappers is a list, such as [{_target_: my_module.MyWrapper}].")
    for place, each in enumerate(listed):
        given = each if isinstance(each, Mapping) else {"_target_": each}
        env = instantiate(f"env.wrappers.{place}", given, Wrapper, env=env)
    return EpisodeMetrics(env)


def to_stoa(env: Environment, params: Any) -> Any:
    """The result of `make` as an environment of Stoa's, for its wrappers and Stoix's agents."""
    from arcbase.envs.stoa_adapter import StoaEnv  # It is an extra.

    return StoaEnv(env, params)


def to_gymnasium(
    env: Environment, params: Any, render_mode: str | None = None, episode_in_info: bool = True
) -> "gymnasium.Env":
    """The result of `make`, or either half of `make_env`'s, as a Gymnasium environment.

    `RecordEpisodeStatistics` writes its own `info["episode"]`, and needs `episode_in_info=False`.
    """
    from arcbase.envs.gym.arc import adapter  # Gymnasium is slow to load.

    return adapter(env, params, render_mode, True, episode_in_info)


def to_gymnasium_vector(
    env: Environment, params: Any, num_envs: int, **options: Any
) -> "gymnasium.vector.VectorEnv":
    """The same for many episodes, in one compiled step. It takes `render_mode`, `mask_in_info`."""
    from arcbase.envs.gym.vector import GymVectorEnv

    return GymVectorEnv(env, params, num_envs, **options)


def create_jumanji_env(
    env_id: str, config: Mapping[str, Any] | None = None, episode_in_info: bool = True
) -> "gymnasium.Env":
    """A Jumanji problem for Gymnasium. `config` takes the keys of configs/env/jumanji.yaml."""
    _, built = make_env({"env": {**(config or {}), "name": "jumanji", "id": env_id}})
    return to_gymnasium(*built, None, episode_in_info)
