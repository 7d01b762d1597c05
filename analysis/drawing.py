"""Grids, tasks and episodes as pictures, which a notebook shows inline."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.files import padded, tasks_in_memory
from arcbase.envs.tasks.replays import Replay, panel, sheet, strip


def draw(thing: Any) -> Image.Image:
    """A grid, a list of grids, an observation, a task in ARC's JSON form, or an episode."""
    if isinstance(thing, Replay):
        return strip(thing)
    if isinstance(thing, Mapping):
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
