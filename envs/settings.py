"""Typed settings, checked on the host before anything is traced."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from arcbase.envs.errors import InputError, near_matches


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
