"""The typed form of a run's config. `env` and `reward` are checked by their environment."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from arcbase.envs.errors import InputError
from arcbase.envs.settings import Settings, find_target, flatten
from arcbase.envs.tasks.scenarios import Scenario
from arcbase.envs.tasks.transforms import TransformedScenario

NO_HEADER = "a preset must begin with the line '# @package _global_'"

type Text = Annotated[str, Field(coerce_numbers_to_str=True)]
type SetName = Annotated[str, Field(pattern=r"^[A-Za-z][\w-]*$")]


def _number(value: Any) -> Any:
    """Plain YAML reads 5e8 as text."""
    return float(value) if isinstance(value, str) else value


def refuse_address(path: object) -> None:
    """As a path, s3://bucket/x would be a local folder named `s3:`."""
    if re.match(r"[A-Za-z][\w+.-]*://|[\w.-]+@[\w.-]+:", str(path)):
        raise InputError(
            f"{path} is an address, and arcbase uses local paths only. Give one, and sync it with "
            "a tool such as `aws s3 sync`, `gcloud storage rsync` or `rsync`."
        )


def is_task_path(key: str) -> bool:
    scenario = r"env\.scenario|evaluation\.scenario|evaluation\.sets\.[^.]+"
    return bool(re.fullmatch(rf"({scenario})(\.mix\.[^.]+)?\.path", key))


def path_keys(values: Mapping[str, Any]) -> list[str]:
    """Our own keys that hold a path. Whatever a user's class calls `path` or `dataset` is its."""
    own = {"run_dir", "init_from"}
    with suppress(InputError):  # It is reported when the agent is built.
        agent = find_target("agent", values.get("agent") or {})
        own |= {f"agent.{key}" for key in getattr(agent, "path_keys", ())}
    given = (key for key, value in flatten(values) if value is not None)
    return [key for key in given if key in own or is_task_path(key)]


def check_run_path(path: str | Path) -> None:
    refuse_address(path)
    try:
        whole = str(Path(path).expanduser().resolve())
    except RuntimeError as error:  # an unknown ~user, or links that go round
        raise InputError(f"Cannot use the path {path}: {error}") from None
    if (shown := whole.encode(errors="backslashreplace").decode()) != whole:
        raise InputError(f"The path {shown} is not in UTF-8, which checkpoints need. Rename it.")


def check_paths(values: Mapping[str, Any]) -> None:
    flat = dict(flatten(values))
    for name in path_keys(values):
        (refuse_address if "." in name else check_run_path)(str(flat[name]))


class Arch(Settings):
    total_num_envs: PositiveInt
    total_timesteps: Annotated[PositiveInt, BeforeValidator(_number)]
    num_evaluation: PositiveInt
    seed: Annotated[int, Field(ge=0, lt=2**31)]
    num_seeds: PositiveInt
    num_devices: PositiveInt | None
    policy_per_task: bool
    tasks_at_once: PositiveInt | None
    own_size: bool
    fine_tune_steps: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    num_workers: PositiveInt | None = None

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.num_seeds)


class Evaluation(Settings):
    scenario: Scenario | None
    policy: Literal["greedy", "sample"]
    episodes: PositiveInt
    samples: Annotated[int, Field(ge=1, le=100_000)] | None = None
    sets: dict[SetName, TransformedScenario] | None
    best_on: Text | None

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if "train" in (sets := self.sets or {}):
            raise ValueError(
                "train/ is the prefix of training's own metrics; name the set training"
            )
        if self.best_on is not None and self.best_on not in sets:
            raise ValueError(f"best_on={self.best_on} is not among evaluation.sets")
        return self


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


class Distributed(Settings):
    num_processes: PositiveInt = 1
    process_id: NonNegativeInt | None = None
    coordinator_address: Annotated[str, Field(pattern=r"^.+:\d+$")] | None = None


class Config(Settings):
    env: dict[str, Any]
    reward: dict[str, Any] = Field(default_factory=dict)
    agent: dict[str, Any]
    network: dict[str, Any]
    sampler: dict[str, Any]
    arch: Arch
    evaluation: Evaluation
    checkpoint: Checkpoint
    logger: Logger
    run_dir: Text | None
    init_from: Text | None
    distributed: Distributed = Distributed()
    objective: str = "episode_return"

    @classmethod
    def check(cls, values: Any, key: str = "") -> Self:
        check_paths(values)
        return super().check(values, key)

    @model_validator(mode="before")
    @classmethod
    def _preset_has_its_header(cls, values: Any) -> Any:
        if "experiment" in values:  # Hydra has put the preset's keys under the group's name.
            raise ValueError(NO_HEADER)
        return values

    @field_validator("objective")
    @classmethod
    def _no_test_score(cls, name: str) -> str:
        if name.startswith("test_"):
            raise ValueError("a score on test pairs may never choose a model")
        return name

    def unmet(self) -> dict[str, str]:
        """The keys that can have no effect, given the others, and what they would need."""
        needs = [
            ("evaluation.episodes", "evaluation.policy=sample", self.evaluation.policy == "sample"),
            ("arch.tasks_at_once", "arch.policy_per_task=true", self.arch.policy_per_task),
            ("arch.own_size", "arch.policy_per_task=true", self.arch.policy_per_task),
            ("arch.total_timesteps", "arch.fine_tune_steps=null", not self.arch.fine_tune_steps),
            ("distributed", "several processes", self.distributed.num_processes > 1),
            ("logger.wandb.upload_checkpoint", "W&B", self.logger.wandb.mode != "disabled"),
        ]
        return {key: need for key, need, met in needs if not met}


@dataclass(frozen=True)
class Budget:
    num_updates: int
    steps_per_update: int
    num_evaluation: int

    @classmethod
    def of(cls, arch: Arch, steps_per_update: int) -> Self:
        if (num_updates := -(-arch.total_timesteps // steps_per_update)) >= 2**31:
            raise InputError(
                f"arch.total_timesteps makes {num_updates:,} updates; the limit is 2³¹. "
                "Lower it, or raise arch.total_num_envs."
            )
        return cls(num_updates, steps_per_update, arch.num_evaluation)

    @property
    def final_step(self) -> int:
        return self.num_updates * self.steps_per_update
