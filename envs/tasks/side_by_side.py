"""The pairs of a whole task as an episode has them, for drawing."""

from collections.abc import Sequence

import numpy as np

from arcbase.envs.tasks.drawing import live, pixels
from arcbase.envs.tasks.files import Pair

_TILE = 160  # pixels


def pairs_shown(grids: np.ndarray) -> list[Pair]:
    """From `env=arc_task`'s int8[slots, n, n, 3]: each grid, and its output if it has one."""
    used = (slot for slot in np.asarray(grids) if slot[0, 0, 0] >= 0)
    return [Pair(live(x[..., 0]), live(x[..., 2]) if x[0, 0, 2] >= 0 else None) for x in used]


def captioned(pairs: Sequence[Pair]) -> list[tuple[str, np.ndarray]]:
    return [
        (f"{side} {number}", grid)
        for number, pair in enumerate(pairs, 1)
        for side, grid in zip(("grid", "output"), pair, strict=True)
        if grid is not None
    ]


def pairs_pixels(pairs: Sequence[Pair], columns: int) -> np.ndarray:
    """Each grid above its output. The size does not depend on the pairs, as a video needs."""
    image = np.full((2, _TILE, columns, _TILE, 3), 255, np.uint8)
    for column, pair in enumerate(pairs):
        for row, grid in enumerate(x for x in pair if x is not None):
            tile = pixels(grid, (_TILE - 8) // max(grid.shape))
            image[row, : tile.shape[0], column, : tile.shape[1]] = tile
    return image.reshape(2 * _TILE, -1, 3)
