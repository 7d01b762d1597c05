"""Features of a cell in relation to an anchor: the largest shape, or the cells of one colour.

They hold in whichever direction the anchor lies, so one rule serves all four.
"""

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features, sight
from arcbase.envs.arc_rules.features.grids import overlay, rarest
from arcbase.envs.arc_rules.features.objects import find_objects
from arcbase.envs.tasks.numpy_grids import COLOURS, Grid, box_of, read, tally


def anchors(grid: Grid, background: int) -> Features:
    shapes = find_objects(grid, background, "shape")
    each = {
        "the largest shape": shapes.labels == shapes.measures["area"].argmax(),
        "the rarest colour": grid == rarest(tally(grid), background),
        **{f"colour {c}": (grid == c) & (c != background) for c in COLOURS},
    }
    distinct = {cells.tobytes(): cells for cells in each.values()}
    own = {key: _of_anchor(grid, background, cells) for key, cells in distinct.items()}
    return {
        f"{feature} {name}": own[cells.tobytes()][place]
        for place, feature in enumerate(("colour facing", "colour beyond", "mirrors round"))
        for name, cells in each.items()
    }


def _of_anchor(grid: Grid, background: int, cells: np.ndarray) -> list[Grid]:
    """Looking at the anchor: the first colour behind the cell, and the first beyond the anchor.

    And the grid with its mirror images about the anchor's centre.
    """
    if not cells.any():
        return [np.full_like(grid, background)] * 2 + [grid]
    places = sight(grid.shape)[:, :4]  # Opposite sides are next to each other.
    ahead = np.append(np.where(cells, background, grid), np.int8(background))[places]
    passed = np.logical_or.accumulate(np.append(cells, False)[places])

    def first(colours: np.ndarray) -> np.ndarray:
        return np.take_along_axis(colours, (colours != background).argmax(0)[None], 0)[0]

    rows, columns = box_of(cells)
    row, column = np.arange(len(grid))[:, None], np.arange(grid.shape[1])
    down, across = rows.start + rows.stop - 1 - row, columns.start + columns.stop - 1 - column
    mirrors = [read(grid, y, x, background) for y in (row, down) for x in (column, across)]
    behind = np.where(passed[-1], first(ahead)[[1, 0, 3, 2]], background)
    beyond = first(np.where(passed, ahead, background))
    return [overlay(each, background) for each in (behind, beyond, mirrors)]
