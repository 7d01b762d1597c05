"""One page that lists episodes, and steps through any of them."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from arcbase.analysis.pages import packed, packed_program, page, rows
from arcbase.envs.tasks.program_replays import ProgramReplay
from arcbase.envs.tasks.replays import Replay


class Scale(NamedTuple):
    """What the numbers are. The heat map's shades are the same at every step of every run."""

    scores: str
    heat: str
    levels: tuple[float, ...]  # from which each darker shade holds


PROBABILITIES = Scale(
    "Probability", "The chance of acting on a cell", (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
)
ACTION_VALUES = Scale(
    "Action value", "The best action's value at a cell", (-0.4, -0.2, -0.1, 0, 0.1, 0.2, 0.4, 0.8)
)


class Step(NamedTuple):
    action: str
    value: float | None = None
    likeliest: tuple[tuple[str, float, bool], ...] = ()  # with whether it is the one taken
    heat: np.ndarray | None = None  # f32[H, W]


def entry(replay: Replay, steps: Iterable[Step], scale: Scale) -> dict[str, Any]:
    short, shown = replay.without_loop(), list[dict[str, Any]]()
    for reward, step in zip(short.rewards, steps, strict=False):
        shown.append({"action": step.action, "reward": _number(reward)})
        if step.value is not None and step.heat is not None:
            likeliest = [[name, _number(score), taken] for name, score, taken in step.likeliest]
            heat = _heat(step.heat, scale)
            shown[-1] |= {"value": _number(step.value), "likeliest": likeliest, "heat": heat}
    grids = [*map(rows, (*short.grids[:-1], replay.grids[-1]))]
    episode = packed({"target": rows(replay.target), "grids": grids, "steps": shown})
    return _facts(replay, len(replay.rewards)) | {"episode": episode}


def program_entry(replay: ProgramReplay) -> dict[str, Any]:
    return _facts(replay, len(replay.actions)) | {"episode": packed_program(replay)}


def inspection_page(
    title: str, about: str, scale: Scale, reason: str, entries: list[dict[str, Any]]
) -> str:
    """`reason` says why an action may be taken that is not the likeliest."""
    data = {"title": title, "about": about, **scale._asdict(), "reason": reason}
    return page("inspection", data | {"entries": entries})


def _facts(replay: Replay | ProgramReplay, length: int) -> dict[str, Any]:
    return {"title": replay.title, "length": length, "verdict": replay.verdict()}


def _number(x: float) -> float | None:
    return round(x, 3) if math.isfinite(x) else None


def _heat(heat: np.ndarray, scale: Scale) -> list[str] | None:
    shades = (heat[..., None] >= scale.levels).sum(-1)
    height, width = np.argwhere(shades).max(0, initial=0) + 1
    return rows(shades[:height, :width])
