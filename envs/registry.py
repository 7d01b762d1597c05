"""From a run's config to its wrapped training and evaluation environments."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.families import Built, EnvSettings
from arcbase.envs.interface import Environment
from arcbase.envs.settings import find_class, instantiate
from arcbase.envs.tasks.scenarios import Scenario, Scenarios, load_scenario
from arcbase.envs.wrappers import AutoReset, EpisodeMetrics, Wrapper

if TYPE_CHECKING:
    import gymnasium

# The settings of each `env.name`. Any other environment is one class, which `env._target_` names.
_FAMILIES = {
    "arc": "arcbase.envs.arc.build:ArcConfig",
    "arc_rules": "arcbase.envs.arc_rules.build:RulesConfig",
    "arc_task": "arcbase.envs.arc_task.build:TaskConfig",
    "jumanji": "arcbase.envs.jumanji.build:JumanjiConfig",
}

type Wrappers = tuple[Mapping[str, Any], ...]


def parse_env(config: Mapping[str, Any]) -> tuple[EnvSettings, Wrappers]:
    """The settings of `env` and `reward` in a run's config, and `env.wrappers`."""
    values, listed = dict(config["env"]), None
    name = values.setdefault("name", "arc") if "_target_" not in values else None
    if name is not None and name not in _FAMILIES:
        hint = near_matches(str(name), _FAMILIES)
        raise InputError(f"env.name={name} is not known, and there is no env._target_.{hint}")
    # A class may have that key for its own use.
    if name or "wrappers" not in find_class("env", values, Environment).__dataclass_fields__:  # type: ignore[attr-defined, type-abstract]
        listed = values.pop("wrappers", None)
    if isinstance(listed, str | Mapping | int | float):
        raise InputError("env.wrappers is a list, such as [{_target_: my_module.MyWrapper}].")
    family = resolve_name(_FAMILIES[name] if name else "arcbase.envs.contexts:OneClass")
    per_task = config.get("arch", {}).get("policy_per_task", False)
    settings = family.parse(values, config.get("reward") or {}, per_task)
    return settings, tuple(x if isinstance(x, Mapping) else {"_target_": x} for x in listed or ())


def read_scenarios(
    settings: EnvSettings, other: Scenario | None, training: bool = True
) -> Scenarios:
    """The tasks to train on, and those of `other` or else of the settings to evaluate on."""
    if (own := settings.scenario_to_score()) is None:
        if other:
            raise InputError("evaluation.scenario and evaluation.sets are for ARC only.")
        return Scenarios()
    tasks = settings.training_tasks() if training else ()
    same = training and settings.trains_on(other or own)
    return Scenarios(tasks, tasks if same else load_scenario(other or own))


def make_env(config: Mapping[str, Any]) -> tuple[Built, Built]:
    """`(env, params)` for training, which resets itself, and for evaluation, which does not.

    `config` is a whole run config, as a dict or as Hydra composes it.
    """
    (settings, wrappers), other = parse_env(config), config.get("evaluation", {}).get("scenario")
    training, evaluated = read_scenarios(settings, other and Scenario.check(other))
    canvas = settings.canvas_for([*training, *evaluated])
    env, params = wrapped(settings.for_training(training, canvas), wrappers)
    return (AutoReset(env), params), wrapped(settings.for_evaluation(evaluated, canvas), wrappers)


def wrapped(built: Built, wrappers: Wrappers) -> Built:
    """In `env.wrappers`, and then `EpisodeMetrics`."""
    env, params = built
    for place, each in enumerate(wrappers):
        env = instantiate(f"env.wrappers.{place}", each, Wrapper, env=env)
    return EpisodeMetrics(env), params


def to_stoa(env: Environment, params: Any) -> Any:
    """The result of `make` as an environment of Stoa's, for its wrappers and Stoix's agents."""
    return resolve_name("arcbase.envs.stoa_adapter:StoaEnv")(env, params)  # It is an extra.


def to_gymnasium(
    env: Environment, params: Any, render_mode: str | None = None, episode_in_info: bool = True
) -> "gymnasium.Env":
    """The result of `make`, or either half of `make_env`'s, as a Gymnasium environment.

    `RecordEpisodeStatistics` writes its own `info["episode"]`, and needs `episode_in_info=False`.
    """
    adapter = resolve_name("arcbase.envs.gym.arc:adapter")  # Gymnasium is slow to load.
    return adapter(env, params, render_mode, True, episode_in_info)


def to_gymnasium_vector(
    env: Environment, params: Any, num_envs: int, **options: Any
) -> "gymnasium.vector.VectorEnv":
    """The same for many episodes, in one compiled step. It takes `render_mode`, `mask_in_info`."""
    return resolve_name("arcbase.envs.gym.vector:GymVectorEnv")(env, params, num_envs, **options)


def create_jumanji_env(
    env_id: str, config: Mapping[str, Any] | None = None, episode_in_info: bool = True
) -> "gymnasium.Env":
    """A Jumanji problem for Gymnasium. `config` takes the keys of configs/env/jumanji.yaml."""
    _, built = make_env({"env": {**(config or {}), "name": "jumanji", "id": env_id}})
    return to_gymnasium(*built, None, episode_in_info)
