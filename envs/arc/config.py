"""The parts of the `env` settings, and `reward`. docs/config.md explains each key."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    ImportString,
    ValidationInfo,
    field_validator,
)

from arcbase.envs.arc.custom import short_name
from arcbase.envs.arc.operations import OPERATION_NAMES
from arcbase.envs.errors import near_matches
from arcbase.envs.settings import Settings


class Actions(Settings):
    mode: Literal["point", "bbox", "mask"]
    custom: Annotated[tuple[str, ...], Field(max_length=64)] | None = None
    operations: Annotated[tuple[int, ...], Field(validate_default=True)] = "all"  # type: ignore[assignment]
    use_mask: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        """By id, allowed or not."""
        return (*OPERATION_NAMES, *map(short_name, self.custom or ()))

    @field_validator("custom")
    @classmethod
    def _have_their_own_names(cls, paths: tuple[str, ...] | None) -> tuple[str, ...] | None:
        names = [*OPERATION_NAMES, "fill", "flood", "all", *map(short_name, paths or ())]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two operations are named {twice[0]}")
        return paths

    @field_validator("operations", mode="before")
    @classmethod
    def _to_ids(cls, given: Any, info: ValidationInfo) -> tuple[int, ...]:
        """Accepts ids, names, and `fill` or `flood` for all ten colours. Custom ones are added."""
        names = *OPERATION_NAMES, *map(short_name, info.data.get("custom") or ())
        known: dict[str, Any] = {name: [i] for i, name in enumerate(names)}
        known |= {"fill": range(10), "flood": range(10, 20), "all": range(len(names))}
        numbers = {str(i): [i] for i in known["all"]}
        ids = set(range(len(OPERATION_NAMES), len(names)))
        for entry in [given] if isinstance(given, str | int | float | None) else given:
            if (word := str(entry)) not in known | numbers:
                raise ValueError(f"'{word}' is no operation name or id.{near_matches(word, known)}")
            ids.update((known | numbers)[word])
        if not ids:
            raise ValueError("allow at least one operation")
        return tuple(sorted(ids))


class Channels(Settings):
    answer_grid: bool = False
    input_grid: bool = False
    contextual: bool = False
    clipboard: bool = False
    task_index: bool = False
    custom: tuple[str, ...] | None = None


class Augmentation(Settings):
    symmetries: bool = False
    colours: bool = False
    context: bool = False


class Generation(Settings):
    num_tasks: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    primitives: tuple[ImportString[Callable[..., Any]], ...] = ()


class RewardConfig(Settings):
    similarity_weight: float = 1.0
    step_penalty: float = -0.005
    success_bonus: float = 10.0
    unsolved_submission_penalty: float = -1.0
    function: ImportString[Callable[..., Any]] | None = None
