"""The grid routines that only the features need. The general ones are in `numpy_grids`."""

from collections.abc import Callable, Iterable
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from arcbase.envs.tasks.numpy_grids import COLOURS, Grid


def cached[F: Callable[..., Any]](function: F, size: int = 64) -> F:
    """For a function whose first argument is a grid. Callers must not change the result."""

    @lru_cache(size)
    def of_bytes(cells: bytes, shape: tuple[int, int], *rest: Any) -> Any:
        return function(np.frombuffer(cells, np.int8).reshape(shape), *rest)

    def call(grid: Grid, *rest: Any) -> Any:
        return of_bytes(grid.astype(np.int8).tobytes(), grid.shape, *rest)

    return wraps(function)(call)  # type: ignore[return-value]


def stretched(grid: Grid, shape: tuple[int, ...]) -> Grid:
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(grid.shape, shape, strict=True)
    )
    return grid[rows[:, None], columns]


def overlay(grids: Iterable[Grid], background: int) -> Grid:
    """In each cell, the first colour that is not the background."""
    result, *others = grids
    for grid in others:
        result = np.where(result == background, grid, result)
    return result


def likeliest(counts: np.ndarray, background: int) -> Grid:
    """From counts[..., 10]: the commonest colour but the background, if there is another."""
    return np.where(background == COLOURS, 0.5, counts).argmax(-1).astype(np.int8)


def rarest(counts: np.ndarray, background: int) -> Grid:
    return likeliest(np.where(counts > 0, counts.max() + 1 - counts, 0), background)


def as_set(present: np.ndarray) -> np.ndarray:
    """From bool[..., 10] to uint16[...], with a bit for each colour."""
    return (present @ (1 << np.arange(len(COLOURS)))).astype(np.uint16)


def singletons(grid: Grid, background: int) -> np.ndarray:
    """Each cell's colour as a set. The background's is empty."""
    return np.where(grid == background, 0, np.uint16(1) << grid.astype(np.uint16))


def repeating_tile(grid: Grid) -> Grid:
    for _ in range(2):
        grid = next(grid[:p] for p in range(1, len(grid) + 1) if (grid[p:] == grid[:-p]).all()).T
    return grid


def tiled(tile: Grid, shape: tuple[int, ...], top: int = 0, left: int = 0) -> Grid:
    rows, columns = np.arange(shape[0]) - top, np.arange(shape[1]) - left
    return tile.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
