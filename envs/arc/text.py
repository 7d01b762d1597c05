"""Observations as text, and actions by name, for people, scripts and language models."""

import re
from typing import Any

import numpy as np

from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.operations import Op
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.spaces import BoxSpace, GridSpace, MaskSpace, PointSpace
from arcbase.envs.tasks.drawing import NAMES, grid_text


def observation_text(env: ArcEnv, observation: Any) -> str:
    """Each channel that holds a grid, under its name."""
    channels = zip(env.channel_names(), np.moveaxis(np.asarray(observation), -1, 0), strict=True)
    return "\n\n".join(f"{name}:\n{text}" for name, grid in channels if (text := grid_text(grid)))


def parse_action(space: GridSpace, text: str) -> dict[str, Any]:
    """From `fill_3 ROW COLUMN`, `fill_3 TOP LEFT BOTTOM RIGHT`, or a name alone: the whole grid."""
    name, *words = re.findall(r"[^\s,()]+", text.lower()) or [""]
    known = dict(zip(map(str.lower, space.names), space.operations, strict=True))
    if name not in known:
        raise InputError(f"'{name}' is no operation.{near_matches(name, space.names)}")
    on_point, last = isinstance(space, PointSpace), space.canvas - 1
    operation = known[name]
    if operation in (Op.SUBMIT, Op.COPY_INPUT) or (operation > Op.SUBMIT and on_point):
        words = words or ["0", "0"]
    elif not on_point and operation != Op.RESIZE:
        words = words or ["0", "0", str(last), str(last)]
    if len(words) not in ((2,) if on_point else (2, 4)):
        box = "" if on_point else ", or a box's top, left, bottom and right"
        raise InputError(f"{name} takes a row and a column{box}.")
    if not all(word in map(str, range(space.canvas)) for word in words):
        raise InputError(f"Rows and columns count from 0 to {last}, not {' '.join(words)}.")
    names = PointSpace.coordinates if on_point else BoxSpace.coordinates
    places = dict(zip(names, map(int, words * 2), strict=False))
    if isinstance(space, MaskSpace):
        cells = BoxSpace(space.canvas, (), ()).selection(places)  # type: ignore[arg-type]
        return {"operation": operation, "selection": cells}
    return {"operation": operation, **places}


def action_text(space: GridSpace, action: Any) -> str:
    """As `parse_action` reads it. A mask has only the number of its cells."""
    name = space.names[space.operations.index(action["operation"])]
    if action["operation"] in (Op.SUBMIT, Op.COPY_INPUT):
        return name
    if isinstance(space, MaskSpace):
        return f"{name} on {action['selection'].sum()} cells"
    return " ".join([name, *(str(action[key]) for key in space.coordinates)])  # type: ignore[attr-defined]


def operation_words(name: str) -> str:
    coloured = re.fullmatch(r"(fill|flood)_(\d)", name)
    return f"{coloured[1]} {NAMES[int(coloured[2])]}" if coloured else name.replace("_", " ")


def action_words(space: GridSpace, action: Any) -> str:
    """Such as "fill red, row 2, column 3"."""
    name, *rest = action_text(space, action).split()
    if isinstance(space, MaskSpace) or not rest:
        return " ".join([operation_words(name), *rest])
    places = (
        f"row {row}, column {column}" for row, column in zip(rest[::2], rest[1::2], strict=True)
    )
    return f"{operation_words(name)}, {' to '.join(dict.fromkeys(places))}"
