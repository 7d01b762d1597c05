"""Turns each grid so that all of a task's grids face one way, and one list of rules serves them."""

from collections.abc import Callable, Sequence

import numpy as np

from arcbase.envs.arc_rules.features.grids import cached, likeliest, rarest
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS, Grid, tally

_TURNS = [*ORIENTATIONS.values()]
_BACK = 0, 1, 2, 3, 4, 6, 5, 7
_TRANSPOSED = 4
_LEAST_GAIN = 0.25
# For each orientation, the matrix that turns a step (up, left).
_SIGNS = np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
_STEPS = np.array([*map(np.diag, _SIGNS), *(np.diag(x)[::-1] for x in _SIGNS)])


def turned(grid: Grid, orientation: int) -> Grid:
    return _TURNS[orientation](grid)


def turned_back(grid: Grid, orientation: int) -> Grid:
    return _TURNS[_BACK[orientation]](grid)


@cached
def turns(grid: Grid, background: int) -> dict[str, int]:
    """By the words for each turn, the first orientation in which they are most true."""
    counts, everywhere = tally(grid), grid >= 0
    colours = {"the commonest colour": likeliest(counts, background)}
    colours |= {"the rarest colour": rarest(counts, background)}
    colours |= {name: np.array(colour) for colour, name in enumerate(NAMES)}
    drawn = np.where(grid == background, np.nan, grid)  # NaN equals nothing.
    across, down = ((x[:, 1:] == x[:, :-1]).sum() for x in (drawn, drawn.T))
    found = {"": 0, "it is wider than tall": _TRANSPOSED * (len(grid) > len(grid.T))}
    found["its lines lie across"] = _TRANSPOSED * int(down > across)
    for name, colour in colours.items():
        up, left = (_STEPS @ _lean(grid == colour, everywhere)).T
        found[f"{name} is at the top"] = int((1000 * up + left).argmax())
    return found


def likely_turn(
    pairs: Sequence[tuple[Grid, Grid]], background: Callable[[Grid], int]
) -> tuple[str, float]:
    """The turn after which the demonstrations change most alike, and by how much it beats none."""
    each = [(_leanings(x, y, background(x)), turns(x, background(x))) for x, y in pairs]

    def agreement(turn: str) -> float:
        """The mean product of two demonstrations' leanings."""
        own = np.array([leanings[ways[turn]] for leanings, ways in each])
        products = np.square(own.sum(0)).sum() - np.square(own).sum()
        return products / max(1, len(own) * (len(own) - 1))

    best = max(each[0][1], key=agreement)
    gain = agreement(best) - agreement("")
    return (best, gain) if gain > _LEAST_GAIN else ("", 0)


def _leanings(grid: Grid, output: Grid, background: int) -> np.ndarray:
    """For each orientation, numbers from -1 to 1 that say which way the change runs."""
    if grid.shape != output.shape:
        height, width = output.shape
        wide = np.sign([width - height, width * len(grid) - height * len(grid.T)])
        leans = np.zeros((3, 2))
    else:
        changed, drawn = grid != output, grid != background
        across, down = ((x[:, 1:] & x[:, :-1]).sum() for x in (changed, changed.T))
        in_row, in_column = (
            ((x[:, None] == y[..., None]).any(-1) & (x != y)).sum()
            for x, y in ((grid, output), (grid.T, output.T))
        )
        wide = np.array(
            [(across - down) / (1 + across + down), (in_row - in_column) / (1 + changed.sum())]
        )
        sets = (changed, drawn), (changed & ~drawn, changed & drawn), (changed, grid >= 0)
        leans = np.array([_lean(*each) for each in sets])
        leans *= np.array([[1], [1], [0.5]]) / (1 + np.hypot(*leans.T)[:, None])
    return np.hstack([np.outer([1] * 4 + [-1] * 4, wide), (_STEPS @ leans.T).reshape(8, -1)])


def _lean(cells: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How far the centre of the cells is above that of the others, and how far to the left."""
    if not (cells.any() and others.any()):
        return np.zeros(2)
    return (np.mean(others.nonzero(), 1) - np.mean(cells.nonzero(), 1)).round(6)
