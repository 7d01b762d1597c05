"""Turns each grid so that all of a task's grids face one way, and one list of rules serves them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from arcbase.envs.arc_rules.features.grids import cached, likeliest, rarest
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.numpy_grids import ORIENTATIONS, Grid, tally

_TURNS = [*ORIENTATIONS.values()]
_BACK = 0, 1, 2, 3, 4, 6, 5, 7


def turned(grid: Grid, orientation: int) -> Grid:
    return _TURNS[orientation](grid)


def turned_back(grid: Grid, orientation: int) -> Grid:
    return _TURNS[_BACK[orientation]](grid)


@partial(cached, size=512)
def orientation(grid: Grid, background: int, turn: str) -> int:
    """The first of those in which the words of `turn` are most true."""
    if not turn:
        return 0
    scores = [TURNS[turn](each(grid), background) for each in _TURNS]
    return scores.index(max(scores))


def _lines_across(grid: Grid, background: int) -> tuple:
    return (((grid[:, 1:] == grid[:, :-1]) & (grid[:, 1:] != background)).sum(),)


def _at_the_top(colour: Callable[[Grid, int], int], grid: Grid, background: int) -> tuple:
    return _lean(grid == colour(grid, background), np.ones(grid.shape, bool))


def _lean(cells: np.ndarray, others: np.ndarray) -> tuple:
    """How far the centre of the cells is above that of the others, and how far to the left."""
    if not (cells.any() and others.any()):
        return 0, 0
    return (*(np.argwhere(others).mean(0) - np.argwhere(cells).mean(0)).round(6),)


_COLOURS: dict[str, Callable] = {
    "the commonest colour": lambda grid, background: likeliest(tally(grid), background),
    "the rarest colour": lambda grid, background: rarest(tally(grid), background),
    **{name: lambda *_, own=colour: own for colour, name in enumerate(NAMES[:10])},
}
TURNS: dict[str, Callable[[Grid, int], tuple]] = {
    "it is wider than tall": lambda grid, _: grid.shape[1:],
    "its lines lie across": _lines_across,
    **{f"{name} is at the top": partial(_at_the_top, own) for name, own in _COLOURS.items()},
}
