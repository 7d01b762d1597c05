"""ARC's ten colours, and a grid as pixels or as text."""

from collections.abc import Sequence

import numpy as np

from arcbase.envs.tasks.files import Pair

COLOURS = (
    *("#000000", "#0074D9", "#FF4136", "#2ECC40", "#FFDC00"),
    *("#AAAAAA", "#F012BE", "#FF851B", "#7FDBFF", "#870C25"),
)
NAMES = ("black", "blue", "red", "green", "yellow", "grey", "magenta", "orange", "sky", "maroon")
PADDING, LINES = "#E4E4E4", "#555555"
_TILE = 160  # pixels


def pixels(grid: np.ndarray, cell: int = 16) -> np.ndarray:
    """uint8[H × cell, W × cell, 3]."""
    table = np.array([[*bytes.fromhex(name[1:])] for name in (*COLOURS, LINES, PADDING)], np.uint8)
    large = grid.repeat(cell, 0).repeat(cell, 1)
    rows, columns = np.indices(large.shape) % cell
    return table[np.where((large >= 0) & (rows * columns == 0), len(COLOURS), large)]


def live(grid: np.ndarray) -> np.ndarray:
    """Without the padding."""
    return grid[grid[:, 0] >= 0][:, grid[0] >= 0]


def grid_text(grid: np.ndarray) -> str:
    return "\n".join(" ".join(map(str, row)) for row in live(np.asarray(grid)))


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
        for row, grid in enumerate(pair[: 1 + (pair.output is not None)]):
            tile = pixels(grid, (_TILE - 8) // max(grid.shape))
            image[row, : tile.shape[0], column, : tile.shape[1]] = tile
    return image.reshape(2 * _TILE, -1, 3)
