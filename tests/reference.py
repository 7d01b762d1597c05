"""The rules of docs/environment.md in slow, obvious NumPy. A grid here is its live area alone."""

import numpy as np


def apply(operation, selection, grid, clipboard, input_grid):
    """The new grid and clipboard. `selection` and `clipboard` cover the canvas."""
    grid = grid.copy()
    height, width = grid.shape
    nothing = not selection.any()
    selected = selection[:height, :width]

    if operation < 10:
        grid[selected] = operation
    elif operation < 20:
        if selected.sum() == 1:
            for cell in region(grid, tuple(np.argwhere(selected)[0])):
                grid[cell] = operation - 10
    elif operation < 28:
        if nothing or selected.any():
            box = np.s_[:, :] if nothing else box_round(selected)
            grid[box] = rearranged(grid[box].copy(), operation)
    elif operation in (28, 30):
        clipboard = np.zeros_like(clipboard)
        clipboard[:height, :width][selected] = grid[selected]
        if operation == 30:
            grid[selected] = 0
    elif operation == 29:
        if selected.any() and clipboard.any():
            held = clipboard[box_round(clipboard != 0)]
            top, left = np.argwhere(selected).min(0)
            for row, column in np.argwhere(selected):
                covered = row - top < held.shape[0] and column - left < held.shape[1]
                grid[row, column] = held[row - top, column - left] if covered else 0
    elif operation == 31:
        grid[selected | nothing] = 0
    elif operation == 32:
        grid = input_grid.copy()
    elif operation == 33 and not nothing:
        bottom, right = np.argwhere(selection).max(0) + 1
        grid = padded(grid, len(selection), 0)[:bottom, :right]
    return grid, clipboard


def rearranged(content, operation):
    square = content.shape[0] == content.shape[1]
    return {
        20: np.roll(content, -1, 0),
        21: np.roll(content, 1, 0),
        22: np.roll(content, -1, 1),
        23: np.roll(content, 1, 1),
        24: np.rot90(content, -1) if square else content,
        25: np.rot90(content, 1) if square else content,
        26: np.fliplr(content),
        27: np.flipud(content),
    }[operation]


def region(grid, start):
    found, waiting = {start}, [start]
    while waiting:
        r, c = waiting.pop()
        for cell in ((r - 1, c), (r + 1, c), (r, c - 1), (r, c + 1)):
            inside = 0 <= cell[0] < grid.shape[0] and 0 <= cell[1] < grid.shape[1]
            if inside and cell not in found and grid[cell] == grid[start]:
                found.add(cell)
                waiting.append(cell)
    return found


def box_round(cells):
    (top, left), (bottom, right) = np.argwhere(cells).min(0), np.argwhere(cells).max(0)
    return np.s_[top : bottom + 1, left : right + 1]


def similarity(grid, target):
    a, b = padded(grid, 30), padded(target, 30)
    return ((a == b) & (a >= 0)).sum() / ((a >= 0) | (b >= 0)).sum()


def reward(operation, before, after, target):
    verdict = 10 if np.array_equal(after, target) else -1
    change = similarity(after, target) - similarity(before, target)
    return change - 0.005 + (verdict if operation == 34 else 0)


def padded(grid, canvas, value=-1):
    cells = np.full((canvas, canvas), value, np.int8)
    cells[: len(grid), : len(grid[0])] = grid
    return cells


def live(cells):
    cells = np.asarray(cells)
    return cells[: (cells[:, 0] >= 0).sum(), : (cells[0] >= 0).sum()]
