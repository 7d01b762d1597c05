"""The grid after its objects have moved, or been copied."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.grids import overlay
from arcbase.envs.arc_rules.features.objects import Objects, find_objects
from arcbase.envs.tasks.numpy_grids import COLOURS, ORIENTATIONS, SIDES, Grid, fallen, placed

_MOST_OBJECTS = 30  # With more, the grid is taken to be noise, and they stay where they are.
_MOST_TEMPLATES = 4


def moves(grid: Grid, background: int) -> Features:
    shapes, objects = (find_objects(grid, background, kind) for kind in ("shape", "object"))
    features = {}
    for way, step in SIDES.items():
        features[f"cells fallen {way}"] = fallen(grid, background, way)
        for kind, own in (("shapes", shapes), ("objects", objects)):
            steps = np.tile(step, (len(own.boxes), 1))
            features[f"{kind} fallen {way}"] = _slid(grid, background, own, steps)
    longest = np.maximum(shapes.measures["height"], shapes.measures["width"])
    anchors = {"the longest": longest == longest.max()}
    anchors |= {str(colour): shapes.colour == colour for colour in COLOURS}
    for name, fixed in anchors.items():
        features[f"drawn to {name}"] = _slid(
            grid, background, shapes, _towards(shapes, fixed & ~fixed[:, None])
        )
    features |= _rays(grid, background, objects)
    area, alike = shapes.measures["area"], shapes.colour[:, None] == shapes.colour
    steps = _towards(shapes, alike & (area > area[:, None]))
    features["drawn to its own colour"] = _slid(grid, background, shapes, steps)
    return features | _from_boxes(grid, background, shapes)


def copies(grid: Grid, background: int) -> Features:
    objects = find_objects(grid, background, "object")
    richest = int(objects.richness.argmax())
    template = objects.cut_out(grid, richest, background)
    centred = [np.full_like(grid, background)]
    for index, (top, bottom, left, right) in enumerate(objects.edges.T[:_MOST_OBJECTS]):
        if index != richest:
            corner = (np.array([top + bottom, left + right]) + 1 - template.shape) // 2
            centred.append(placed(template, grid.shape, corner[0], corner[1], background))
    return {
        "completed": _completed(grid, background, objects, 1),
        "completed in any orientation": _completed(grid, background, objects, len(ORIENTATIONS)),
        "the richest on each object": overlay(centred, background),
        "panels overlaid": _panels_overlaid(grid, background),
    }


def _slid(grid: Grid, background: int, objects: Objects, steps: np.ndarray) -> Grid:
    """Each object takes its step, int[N, 2], until it is blocked. Those in front go first."""
    if len(steps) > _MOST_OBJECTS or not steps.any():
        return grid
    # Each set of cells is an integer, with a bit for each cell of the grid in a frame.
    frame = len(grid) + 2, grid.shape[1] + 2
    labels = placed(objects.labels, frame, 1, 1, -1).ravel()
    cells = placed(grid, frame, 1, 1, -1).ravel()
    sets = np.vstack([labels == np.arange(len(steps))[:, None], cells != background])
    *bodies, taken = (int.from_bytes(x, "little") for x in np.packbits(sets, 1, "little"))
    strides, shifts = (steps @ (frame[1], 1)).tolist(), np.zeros(len(steps), int)
    fronts = np.maximum(objects.edges[::2].T * steps, objects.edges[1::2].T * steps).sum(1)
    for index in np.argsort(-fronts, kind="stable").tolist():
        body, stride, shift = bodies[index], strides[index], 0
        taken &= ~body
        while stride and not taken & (ahead := body << stride if stride > 0 else body >> -stride):
            body, shift = ahead, shift + stride
        taken, shifts[index] = taken | body, shift
    places, result = np.flatnonzero(labels >= 0), np.full_like(cells, background)
    result[places + shifts[labels[places]]] = cells[places]
    return result.reshape(frame)[1:-1, 1:-1]


def _towards(objects: Objects, draws: np.ndarray) -> np.ndarray:
    """Each object's step to the nearest that is in line with it, of `draws`: bool[from, to]."""
    if len(draws) > _MOST_OBJECTS or not draws.any():
        return np.zeros((len(draws), 2), int)
    first, last = objects.edges[::2].T, objects.edges[1::2].T
    gaps = (first - last[:, None]).clip(0) - (first[:, None] - last).clip(0)  # [from, to, 2]
    in_line = ((gaps == 0).sum(-1) == 1) & draws
    nearest = np.where(in_line, abs(gaps).sum(-1), 99).argmin(1)
    return np.sign(gaps[np.arange(len(gaps)), nearest]) * in_line.any(1, keepdims=True)


def _from_boxes(grid: Grid, background: int, objects: Objects) -> Features:
    """The colours of the larger objects whose centres or corners are in line with a cell."""
    large = np.flatnonzero(objects.measures["area"] > 1)[:_MOST_OBJECTS]
    top, bottom, left, right = objects.edges[:, large, None, None]
    row, column = np.indices(grid.shape)
    down, across = row - row.clip(top, bottom), column - column.clip(left, right)
    lines = {
        "colours of centres in line": (abs(2 * row - top - bottom) < 2)
        | (abs(2 * column - left - right) < 2),
        "colours of corners in line": (abs(down) == abs(across)) & (down != 0),
    }
    colours = np.uint16(1) << np.uint16(objects.colour[large, None, None])
    return {name: np.bitwise_or.reduce(colours * cells) for name, cells in lines.items()}


def _rays(grid: Grid, background: int, objects: Objects) -> Features:
    """An object points from its centre to its minor colour, or else to its emptier side."""
    rays = np.full((2, *grid.shape), background, np.int8)
    for index, colour in enumerate(objects.minor_colour[:_MOST_OBJECTS]):
        body = np.argwhere(objects.labels == index)
        tips = body[grid[tuple(body.T)] == colour]
        if len(tips) == len(body):
            tips = np.argwhere(objects.labels[objects.boxes[index]] != index) + body.min(0)
        if len(tips) and (lean := tips.mean(0) - body.mean(0)).any():
            step = np.round(lean / abs(lean).max()).astype(int)
            for ray, way in zip(rays, (step, -step), strict=True):
                path = (tips + way * np.arange(max(grid.shape))[:, None, None]).reshape(-1, 2)
                ray[tuple(path[((path >= 0) & (path < grid.shape)).all(1)].T)] = colour
    return {"ray forwards": rays[0], "ray backwards": rays[1]}


def _completed(grid: Grid, background: int, objects: Objects, num_turns: int) -> Grid:
    """Draws the richest objects wherever the others look like parts of them."""
    order = np.argsort(-objects.richness, kind="stable")[:_MOST_TEMPLATES]
    area, colours = (objects.measures[name][order] for name in ("area", "colours"))
    whole = order[(colours == colours[0]) & (area > max(2, area[0] / 2)) & (area < 100)]
    whole = whole[:1] if len(whole) == len(objects.boxes) else whole
    parts = np.where(np.isin(objects.labels, whole), background, grid)
    found = []
    for index in whole:
        for turn in [*ORIENTATIONS.values()][:num_turns]:
            template = turn(objects.cut_out(grid, index, background))
            margin, drawn = np.array(template.shape) - 1, template != background
            padded = placed(parts, grid.shape + 2 * margin, margin[0], margin[1], background)
            under = sliding_window_view(padded, template.shape)[..., drawn]
            agreeing = (under == template[drawn]).sum(-1)
            agreeing *= agreeing == (under != background).sum(-1)
            for corner in np.argwhere(agreeing >= max(1, agreeing.max()))[:_MOST_OBJECTS]:
                found.append((agreeing[tuple(corner)], template, corner - margin))
    for count, template, (top, left) in sorted(found, key=lambda each: -each[0]):
        image = placed(template, grid.shape, top, left, background)
        if (explained := (image == parts) & (image != background)).sum() == count:
            grid, parts = overlay([grid, image], background), np.where(explained, background, parts)
    return grid


def _panels_overlaid(grid: Grid, background: int) -> Grid:
    boxes, result = find_objects(grid, background, "panel").boxes, grid.copy()
    stack = overlay((placed(grid[box], grid.shape, 0, 0, background) for box in boxes), background)
    for box in boxes:
        height, width = grid[box].shape
        result[box] = stack[:height, :width]
    return result
