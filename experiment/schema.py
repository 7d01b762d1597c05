"""The typed form of a run's config. `env` and `reward` are checked by their environment."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, Literal, cast, get_type_hints

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, create_model

from arcbase.envs.errors import InputError
from arcbase.envs.settings import Settings

type Text = Annotated[str, Field(coerce_numbers_to_str=True)]


def _number(value: Any) -> Any:
    """Plain YAML reads 5e8 as text."""
    return float(value) if isinstance(value, str) else value


class Arch(Settings):
    total_num_envs: PositiveInt
    total_timesteps: Annotated[PositiveInt, BeforeValidator(_number)]
    num_evaluation: PositiveInt
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    num_seeds: PositiveInt
    num_devices: PositiveInt | None
    policy_per_task: bool
    tasks_at_once: PositiveInt | None

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)


class Evaluation(Settings):
    scenario: Text | dict[str, Any] | None
    policy: Literal["greedy", "sample"]
    episodes: PositiveInt


class Checkpoint(Settings):
    keep: Annotated[int, Field(ge=2)]  # A damaged one needs another to fall back on.
    interval_seconds: PositiveFloat


class Wandb(Settings):
    mode: Literal["offline", "online", "disabled"]
    project: Text
    entity: Text | None
    group: Text | None
    tags: tuple[Text, ...]
    upload_checkpoint: bool


class Logger(Settings):
    pictures: bool
    wandb: Wandb


class Config(Settings):
    env: dict[str, Any]
    reward: dict[str, Any]
    agent: dict[str, Any]
    network: dict[str, Any]
    arch: Arch
    evaluation: Evaluation
    checkpoint: Checkpoint
    logger: Logger
    run_dir: Text | None
    init_from: Text | None


def instantiate[T](key: str, values: Mapping[str, Any], base: type[T], **supplied: Any) -> T:
    """Builds the dataclass that `_target_` names, after checking the other keys by its fields."""
    labels = ("name", "head")  # for other keys' defaults to refer to
    values = {name: value for name, value in values.items() if name not in labels}
    target = values.pop("_target_", None)
    try:
        cls = pkgutil.resolve_name(str(target))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}._target_={target} cannot be imported: {error}.") from None
    if not (isinstance(cls, type) and issubclass(cls, base) and dataclasses.is_dataclass(cls)):
        raise InputError(f"{key}._target_={target} is not a subclass of {base.__name__}.")

    fields: dict[str, Any] = {}
    for field in dataclasses.fields(cls):
        if field.name not in (*supplied, "parent", "name"):  # Flax adds the last two.
            default = ... if field.default is dataclasses.MISSING else field.default
            fields[field.name] = (_annotation(cls, field), default)
    checked = create_model(cls.__name__, __base__=Settings, **fields).check(values, key)
    return cast(T, cls(**dict(checked), **supplied))


def _annotation(cls: type, field: dataclasses.Field) -> Any:
    """The field's type, also where `from __future__ import annotations` has left it as text."""
    holder = type(
        "Holder", (), {"__annotations__": {"x": field.type}, "__module__": cls.__module__}
    )
    return get_type_hints(holder, include_extras=True)["x"]
