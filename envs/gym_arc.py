"""ARC's Gymnasium ids. Those of one pair take the arguments of `make`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium

from arcbase.envs.arc.build import make
from arcbase.envs.errors import InputError
from arcbase.envs.families import Built
from arcbase.envs.gym.adapter import METADATA
from arcbase.envs.gym.arc import adapter
from arcbase.envs.gym.vector import GymVectorEnv
from arcbase.envs.registry import parse_env, read_scenarios
from arcbase.envs.tasks.files import tasks_in_memory
from arcbase.envs.wrappers import FlatActions

STEP_LIMIT = 902  # An id has one limit for all scenarios, so it is the default of a 30 × 30 canvas.


def _one_pair(
    scenario: Any = "Mini-easy", flat: bool = False, max_episode_steps: Any = -1, **settings: Any
) -> Built:
    """`gymnasium.make` keeps `max_episode_steps` for its `TimeLimit`, so we then set no limit."""
    limit = {None: STEP_LIMIT, -1: 2**31 - 1}.get(max_episode_steps, max_episode_steps)
    if not isinstance(limit, int) or limit < 1:
        raise InputError(f"max_episode_steps must be positive, or -1 for no limit, not {limit}.")
    if "min_step_limit" in settings:
        raise InputError("A Gymnasium id takes max_episode_steps, and not min_step_limit.")
    env, params = make(scenario, **{"mode": "point", "channels": ["answer_grid"], **settings})
    env = replace(env, max_episode_steps=limit)
    return FlatActions(env) if flat else env, params


def _whole_tasks(scenario: Any = "Mini-dev", **keys: Any) -> Built:
    """With the keys of `env`, and `reward`. With `training=None` the tasks are as they are."""
    in_memory, trains = isinstance(scenario, Mapping), keys.get("training", {}) is not None
    path, reward = keys.pop("path", None), keys.pop("reward", None)
    own = {"name": "Custom" if in_memory else scenario, "tasks": keys.pop("tasks", None)}
    keys |= {"scenario": own | {"path": path and str(path)}, "training": keys.get("training") or {}}
    settings, wrappers = parse_env({"env": keys, "reward": reward})
    if wrappers:
        raise InputError("An id takes no wrappers. Give to_gymnasium what make_env returns.")
    tasks = tasks_in_memory(scenario) if in_memory else read_scenarios(settings, None)[not trains]
    build = settings.for_training if trains else settings.for_evaluation
    return build(tasks, settings.canvas_for(tasks))


def _built(settings: dict[str, Any]) -> Built:
    return (_whole_tasks if "name" in settings else _one_pair)(**settings)


def _make(
    render_mode: str | None = None, mask_in_info: bool = False, **settings: Any
) -> gymnasium.Env:
    return adapter(*_built(settings), render_mode, mask_in_info)


def _make_vector(
    num_envs: int, render_mode: str | None = None, mask_in_info: bool = False, **settings: Any
) -> GymVectorEnv:
    return GymVectorEnv(*_built(settings), num_envs, render_mode, mask_in_info)


_make.metadata = METADATA  # type: ignore[attr-defined]
_IDS: dict[str, dict[str, Any]] = {
    "ARC": {"flat": False},
    "ARCFlat": {"flat": True},
    "ARCTask": {"name": "arc_task"},
    "ARCRules": {"name": "arc_rules"},
}
for _id, _kwargs in _IDS.items():
    gymnasium.register(
        f"arcbase/{_id}-v0",
        f"{__name__}:_make",
        max_episode_steps=STEP_LIMIT if "flat" in _kwargs else None,  # Whole tasks end themselves.
        vector_entry_point=f"{__name__}:_make_vector",
        kwargs=_kwargs,
    )
