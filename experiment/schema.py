"""The typed form of a run's config. `env` and `reward` are checked by their environment."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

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


class Distributed(Settings):
    num_processes: PositiveInt = 1
    process_id: NonNegativeInt | None = None
    coordinator_address: Annotated[str, Field(pattern=r"^.+:\d+$")] | None = None


class Config(Settings):
    env: dict[str, Any]
    reward: dict[str, Any] = Field(default_factory=dict)  # for ARC only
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

    @model_validator(mode="before")
    @classmethod
    def _preset_has_its_header(cls, values: Any) -> Any:
        if "experiment" in values:  # Hydra has put the preset's keys under the group's name.
            raise ValueError("the preset's very first line must be '# @package _global_'")
        return values

    @field_validator("objective")
    @classmethod
    def _no_test_score(cls, name: str) -> str:
        if name.startswith("test_"):
            raise ValueError("a score on test pairs may never choose a model")
        return name


@dataclass(frozen=True)
class Budget:
    num_updates: int
    steps_per_update: int
    num_evaluation: int

    @property
    def final_step(self) -> int:
        return self.num_updates * self.steps_per_update
