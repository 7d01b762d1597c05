"""Features of a grid that is itself a grid of panels or blocks, in which each counts as a cell."""

import numpy as np

from arcbase.envs.arc_rules.features import cells
from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.grids import likeliest
from arcbase.envs.arc_rules.features.objects import dividers
from arcbase.envs.tasks.numpy_grids import COLOURS, SIDES, Grid

_OF_CELLS = (
    *("row", "column", "rows past the middle", "columns past the middle", "colours around"),
    *("between, straight", "colours in its row", "colours in its column"),
    *(f"colour {side}" for side in SIDES),
)


def blocks(grid: Grid, background: int) -> Features:
    lines = dividers(grid, background)
    (row, tops), (column, lefts) = map(_bands, (grid, grid.T), lines, lines[::-1])
    inside = ((grid[..., None] == COLOURS) & ~(lines[0][:, None] | lines[1])[..., None]).astype(int)
    counts = np.add.reduceat(np.add.reduceat(inside, tops, 0), lefts, 1)
    coarse, row = likeliest(counts, background), row[:, None]
    found = cells.position(coarse, background) | cells.neighbours(coarse, background)
    found |= cells.lines(coarse, background)
    features = {name: np.broadcast_to(found[name], coarse.shape)[row, column] for name in _OF_CELLS}
    rows, columns = np.indices(grid.shape)
    place, votes = (abs(rows - tops[row]), abs(columns - lefts[column])), 0 * inside
    np.add.at(votes, place, inside)
    features["commonest in this place"] = votes.argmax(-1).astype(np.int8)[place]
    return {f"block: {name}": values for name, values in features.items()}


def _bands(grid: Grid, dividing: np.ndarray, crossing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's band, and each band's first row. With no dividers, equal rows make a band."""
    if dividing.all():
        starts = np.arange(len(grid)) == 0
    elif dividing.any() or crossing.any():
        starts = ~dividing & np.append(True, dividing[:-1])
    else:
        starts = np.append(True, (grid[1:] != grid[:-1]).any(1))
    return (starts.cumsum() - 1).clip(0), np.flatnonzero(starts)
