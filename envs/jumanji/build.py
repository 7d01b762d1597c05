"""Builds Jumanji environments from settings. configs/env/jumanji.yaml explains each key."""

import dataclasses
import math
import warnings
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from arcbase.envs.errors import InputError, import_extra, near_matches
from arcbase.envs.families import EnvSettings
from arcbase.envs.interface import StepLimit
from arcbase.envs.jumanji import problems
from arcbase.envs.jumanji.adapter import JumanjiEnv
from arcbase.envs.jumanji.solvers import MAX_CITIES, MAX_ITEMS

MAX_ACTIONS = 100_000
DEFAULT_STEP_LIMIT = 1000  # for an id without a time limit of its own
_SIZES = {
    "TSP-v1": ["num_cities"],
    "Knapsack-v1": ["num_items", "total_budget"],
    "Maze-v0": ["num_rows", "num_cols", "constant_maze"],
}

type Size = Annotated[int, Field(ge=2, le=1000)]
type Built = tuple[JumanjiEnv, dict[str, Any]]


class JumanjiConfig(EnvSettings):
    name: Literal["jumanji"] = "jumanji"
    id: str
    num_cities: Size = 5
    num_items: Size = 10
    total_budget: PositiveFloat | None = None
    num_rows: Annotated[int, Field(ge=3, le=100)] = 6
    num_cols: Annotated[int, Field(ge=3, le=100)] = 6
    constant_maze: bool = False
    max_episode_steps: StepLimit | None = None
    num_instances: Annotated[int, Field(ge=1, le=100_000)] = 256

    def for_training(self, tasks: Any, canvas: None) -> Built:
        """Without the exact solvers, which would run at every reset."""
        return dataclasses.replace(_build(self), solved_exactly=False), {}

    def for_evaluation(self, tasks: Any, canvas: None) -> Built:
        return _build(self), {}

    def unmet(self) -> dict[str, str]:
        others = {name: keys for name, keys in _SIZES.items() if name != self.id}
        return {f"env.{key}": f"env.id={name}" for name, keys in others.items() for key in keys}


@cache  # The same settings then give the same object, and so the same compiled programs.
def _build(config: JumanjiConfig) -> JumanjiEnv:
    jumanji = import_extra("jumanji", "jumanji")
    if config.id not in (known := sorted(jumanji.registered_environments())):
        hint = near_matches(config.id, known) or f" Choose from {', '.join(known)}."
        raise InputError(f"Jumanji has no environment '{config.id}'.{hint}")

    def generator(problem: str, name: str, *sizes: float) -> Any:
        module = import_extra(f"jumanji.environments.{problem}.generator", "jumanji")
        return getattr(module, name)(*sizes)

    kind: type[JumanjiEnv]
    match config.id:
        case "TSP-v1":
            kind, steps = problems.TSP, config.num_cities
            exact = _within("num_cities", steps, MAX_CITIES)
            inner = jumanji.make(
                config.id, generator=generator("routing.tsp", "UniformGenerator", steps)
            )
        case "Knapsack-v1":
            kind, steps = problems.Knapsack, config.num_items
            exact, budget = _within("num_items", steps, MAX_ITEMS), config.total_budget or steps / 4
            items = generator("packing.knapsack", "RandomGenerator", steps, budget)
            inner = jumanji.make(config.id, generator=items)
        case "Maze-v0":
            kind, steps, exact = problems.Maze, config.num_rows * config.num_cols, False
            mazes = generator("routing.maze", "RandomGenerator", config.num_rows, config.num_cols)
            mazes = problems.ConstantMaze(mazes) if config.constant_maze else mazes
            # Jumanji's own time limit would count as a termination.
            inner = jumanji.make(config.id, generator=mazes, time_limit=2**30)
        case _:
            kind, exact = JumanjiEnv, False
            inner, steps = _other(jumanji, config.id, config.max_episode_steps)
    return kind(config.id, inner, config.max_episode_steps or steps, config.num_instances, exact)


def _within(key: str, size: int, limit: int) -> bool:
    if size > limit:
        notice = f"env.{key}={size} is above the exact solver's limit of {limit}"
        warnings.warn(
            f"{notice}, so the optimum and approximation_ratio are left out.", stacklevel=1
        )
    return size <= limit


def _other(jumanji: Any, name: str, steps: int | None) -> tuple[Any, int]:
    """Any other id, and its step limit."""
    try:
        inner = jumanji.make(name)
    except OSError as error:  # Sokoban downloads its levels.
        raise InputError(f"Jumanji could not get the data for {name}: {error}") from error
    choices, refusal = getattr(inner.action_spec, "num_values", None), f"The actions of {name}"
    if choices is None:
        raise InputError(f"{refusal} are not supported: they are not discrete.")
    if inner.reward_spec.shape != ():
        raise InputError(f"{refusal} are not supported: each agent has its own reward.")
    if (size := math.prod(np.ravel(choices).tolist())) > MAX_ACTIONS:
        raise InputError(f"{refusal} are not supported: there are {size:,}, over {MAX_ACTIONS:,}.")
    own_limit = getattr(inner, "time_limit", None)
    steps = steps or own_limit or DEFAULT_STEP_LIMIT
    if own_limit and steps > own_limit:  # Jumanji would end the episode first.
        inner = jumanji.make(name, time_limit=steps)
    warnings.warn(
        f"{name} has no extra metrics, only its return and length. "
        f"Its episodes are cut at {steps:,} steps, which env.max_episode_steps sets.",
        stacklevel=1,
    )
    return inner, steps
