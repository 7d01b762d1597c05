"""Typed settings, checked on the host before anything is traced."""

import dataclasses
import pkgutil
from collections.abc import Iterator, Mapping
from typing import Any, Self, cast, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    create_model,
    model_validator,
)

from arcbase.envs.errors import InputError, near_matches

# Keys that, like `name`, are there for other defaults to refer to. A class need not take them.
_LABELS = {"network": "head", "agent": "network_layer_norm"}


class Settings(BaseModel):
    """Frozen, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'.{near_matches(str(key), cls.model_fields)}")
        return values

    @classmethod
    def check(cls, values: Any, key: str = "") -> Self:
        """Builds the settings that stand under `key`, or raises an InputError."""
        try:
            return cls.model_validate(values)
        except ValidationError as errors:
            error = errors.errors()[0]
        where = ".".join(str(part) for part in (key, *error["loc"]) if part != "") or "config"
        problem = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "missing":
            raise InputError(f"{where} is missing from the config.")
        if not isinstance(error["input"], Mapping):
            where += f"={error['input']}"
        if error["type"] == "literal_error":
            choices = error["ctx"]["expected"].split("'")[1::2]
            raise InputError(f"{where} is not known.{near_matches(str(error['input']), choices)}")
        raise InputError(f"{where}: {problem}{'' if problem.endswith('?') else '.'}")


def instantiate[T](key: str, values: Mapping[str, Any], base: type[T], **supplied: Any) -> T:
    """Builds the dataclass that `_target_` names, after checking the other keys by its fields."""
    cls: Any = find_class(key, values, base)
    fields: dict[str, Any] = {}
    for field in dataclasses.fields(cls):
        flax_parent = (key, field.name) == ("network", "parent")
        if field.init and field.name not in supplied and not flax_parent:
            fields[field.name] = (_annotation(cls, field), field)
    labels = {"_target_", "name", _LABELS.get(key)} - fields.keys()
    given = {name: value for name, value in values.items() if name not in labels}
    checked = create_model(cls.__name__, __base__=Settings, **fields).check(given, key)
    return cast(T, cls(**dict(checked), **supplied))


def find_target(key: str, values: Mapping[str, Any]) -> Any:
    try:
        return pkgutil.resolve_name(str(target := values.get("_target_")))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}._target_={target} cannot be imported: {error}.") from None


def find_class[T](key: str, values: Mapping[str, Any], base: type[T]) -> type[T]:
    cls, target = find_target(key, values), values.get("_target_")
    if not (isinstance(cls, type) and issubclass(cls, base) and dataclasses.is_dataclass(cls)):
        raise InputError(f"{key}._target_={target} is not a subclass of {base.__name__}.")
    return cast(type[T], cls)


def _annotation(cls: type, field: dataclasses.Field) -> Any:
    """The field's type, also where `from __future__ import annotations` has left it as text."""
    holder = type(
        "Holder", (), {"__annotations__": {"x": field.type}, "__module__": cls.__module__}
    )
    return get_type_hints(holder, include_extras=True)["x"]


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def is_within(key: str, *groups: str) -> bool:
    return any(f"{key}.".startswith(f"{group}.") for group in groups)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")
