"""ARC's ten colours, and a grid as pixels or as text."""

import numpy as np

COLOURS = (
    *("#000000", "#0074D9", "#FF4136", "#2ECC40", "#FFDC00"),
    *("#AAAAAA", "#F012BE", "#FF851B", "#7FDBFF", "#870C25"),
)
NAMES = ("black", "blue", "red", "green", "yellow", "grey", "magenta", "orange", "sky", "maroon")
PADDING, LINES = "#E4E4E4", "#555555"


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
