"""Grids, tasks and episodes as pictures, which a notebook shows inline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.files import padded, tasks_in_memory
from arcbase.envs.tasks.replays import Replay, panel, sheet, strip
from arcbase.envs.tasks.side_by_side import captioned, pairs_shown


def draw(thing: Any) -> Image.Image:
    """A grid, a list of grids, an observation, a task in ARC's JSON form, or an episode."""
    if isinstance(thing, Replay):
        return strip(thing)
    if isinstance(thing, Mapping) and "grids" in thing:
        if np.shape(thing["grids"])[3:] != (3,):
            raise InputError("draw takes one episode's observation, with no batch axis.")
        named = captioned(pairs_shown(thing["grids"]))
    elif isinstance(thing, Mapping) and "candidates" in thing:
        named = [("For each action, the cells mended (green) and spoiled (red)", _bars(thing))]
    elif isinstance(thing, Mapping):
        named = [
            (f"{split} {number} {side}", grid)
            for task in tasks_in_memory(thing)
            for split, pairs in (("pair", task.demonstrations), ("test", task.tests))
            for number, pair in enumerate(pairs, 1)
            for side, grid in pair._asdict().items()
            if grid is not None
        ]
    elif isinstance(thing, list | tuple) and thing and np.ndim(thing[0]) == 2:
        named = [("", np.asarray(grid)) for grid in thing]
    elif (grids := np.asarray(thing)).ndim == 3:
        named = [(f"channel {i}", grids[..., i]) for i in range(grids.shape[-1])]
    else:
        named = [("", grids)]
    if any(g.ndim != 2 or not g.size or not np.isin(g, range(-1, 10)).all() for _, g in named):
        raise InputError("A grid has rows of colours from 0 to 9, and -1 for padding.")
    side = max(max(grid.shape) for _, grid in named)
    return sheet("", [panel(padded(grid, side), name) for name, grid in named])


def _bars(observation: Mapping[str, Any]) -> np.ndarray:
    """An observation of `env=arc_rules` has no grids. The longest bar has 10 cells."""
    if (counts := np.asarray(observation["candidates"])[:2]).ndim != 2:
        raise InputError("draw takes one episode's observation, with no batch axis.")
    up, down = np.arange(10)[:, None] < 10.0 * counts[:, None] / max(1, counts.max())
    return np.vstack([up[::-1] * NAMES.index("green"), down * NAMES.index("red")])
