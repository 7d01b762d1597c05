"""Features that come from the whole grid: its symmetries, and counts."""

import numpy as np

from arcbase.envs.arc_rules.features import symmetries as found
from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.grids import (
    cached,
    likeliest,
    overlay,
    rarest,
    repeating_tile,
    stretched,
    tiled,
)
from arcbase.envs.arc_rules.features.objects import find_objects
from arcbase.envs.tasks.numpy_grids import COLOURS, ORIENTATIONS, Grid, box_of, placed, tally


def orientations(grid: Grid, background: int) -> Features:
    rows, columns = box = box_of(grid != background)
    whole, in_place = {}, {}
    for name, turn in [*ORIENTATIONS.items()][1:]:
        whole[name] = placed(turn(grid), grid.shape, 0, 0, background)
        in_place[f"drawing {name}"] = placed(
            turn(grid[box]), grid.shape, rows.start, columns.start, background
        )
    for name, images in (("grid", whole), ("drawing", in_place)):
        images[f"{name} and its mirrors"] = overlay([grid, *[*images.values()][:3]], background)
    drawing, corner = grid[box], (rows.start, columns.start)
    row, column = np.indices(grid.shape)
    down = np.minimum(row - rows.start, rows.stop - 1 - row)
    across = np.minimum(column - columns.start, columns.stop - 1 - column)
    others = {
        "drawing stretched": stretched(drawing, grid.shape),
        "ring of the drawing": np.minimum(down, across),
        "drawing tiled": tiled(drawing, grid.shape, *corner),
        "drawing continued": tiled(repeating_tile(drawing), grid.shape, *corner),
        "drawing and its turns": overlay([grid, *in_place.values()], background),
    }
    return whole | in_place | others


def symmetries(grid: Grid, background: int) -> Features:
    """Repeats, mirrors and rotations at whatever offset fits best."""
    overlap, agreeing, _ = found.matches(grid, background)
    merit, images = 2 * agreeing - overlap, {}
    merit[0, 0, 0] = 0
    for turn, name in enumerate(ORIENTATIONS):
        maps = found.best_maps(merit[turn : turn + 1] - merit[turn].max() + 1, 1)
        images[f"best match, {name}"] = maps[0]._replace(turn=turn)
    shift, *_ = images.values()
    repeats = [
        found.Map(0, k * shift.down, k * shift.right)(grid, background)
        for k in sorted(range(-15, 16), key=abs)
    ]
    turned = [each(grid, background) for each in images.values()]
    return {
        "repaired": found.repaired(grid, found.hidden_colour(grid)),
        "denoised": found.denoised(grid),
        "repeated": overlay(repeats, background),
        "with its best mirrors": overlay([grid, *turned[1:4]], background),
        "with its best rotations": overlay([grid, turned[3], *turned[5:7]], background),
        "rows continued": _continued(grid, background),
        "columns continued": _continued(grid.T, background).T,
        **dict(zip(images, turned, strict=True)),
        **{f"repaired where {colour}": found.repaired(grid, int(colour)) for colour in COLOURS},
    }


@cached
def counts(grid: Grid, background: int) -> dict[str, int]:
    """Those that an output's size may follow."""
    cells = np.delete(tally(grid), background)
    shapes, objects = (find_objects(grid, background, kind) for kind in ("shape", "object"))
    return {
        "number of colours": (cells > 0).sum(),
        "number of coloured cells": cells.sum(),
        "number of objects": len(objects.boxes),
        "number of shapes": len(shapes.boxes),
        "cells of the commonest colour": cells.max(),
        "shapes of the commonest colour": shapes.measures["same colour"].max(),
        "number of blank cells": grid.size - cells.sum(),
        "number of blank regions": (
            find_objects(grid, background, "region").colour == background
        ).sum(),
    }


@cached
def summary(grid: Grid, background: int, shape: tuple[int, ...]) -> Features:
    """What an output of that shape may say of the input as a whole."""
    cells, shapes = tally(grid), find_objects(grid, background, "shape")
    ranked = np.argsort(-cells * (background != COLOURS), kind="stable").astype(np.int8)
    by_area = shapes.colour[np.argsort(-shapes.measures["area"], kind="stable")]
    drawing = find_objects((grid != background).astype(np.int8), 0, "colour")
    row, column = np.indices(shape)
    index, numbers = row * shape[1] + column, counts(grid, background)
    features = {
        "background": np.int8(background),
        "commonest colour": likeliest(cells, background),
        "rarest colour": rarest(cells, background),
        "second commonest colour": ranked[1],
        "largest shape's colour": by_area[0],
        "smallest shape's colour": by_area[-1],
        "first colour": grid.ravel()[(grid != background).argmax()],
        "last colour": grid.ravel()[-1 - (grid != background).ravel()[::-1].argmax()],
        "centre's colour": grid[len(grid) // 2, grid.shape[1] // 2],
        "colours in the input": np.bitwise_or.reduce(np.uint16(1) << np.uint16(grid.ravel())),
        **{f"corner {place}": grid[place] for place in ((0, 0), (0, -1), (-1, 0), (-1, -1))},
        **numbers,
        "is upright": np.sign(len(grid) - grid.shape[1]),
        "is mirrored left-right": (grid == grid[:, ::-1]).all(),
        "is mirrored top-bottom": (grid == grid[::-1]).all(),
        "outline": drawing.labels_of_form["outline"][0],
        "colours by rank, in reading order": ranked[index.clip(max=9)],
        "colours by rank, down": ranked[row.clip(max=9)],
        "colours by rank, across": ranked[column.clip(max=9)],
        "colours by rank, up": ranked[row[::-1].clip(max=9)],
    }
    features |= {f"place past the {name}": index - x for name, x in numbers.items()}
    return features | _fitted(grid, background, shape)


def _fitted(grid: Grid, background: int, shape: tuple[int, ...]) -> Features:
    """Parts of the input, and its colours in order, brought to the output's size."""
    objects, (row, column) = find_objects(grid, background, "object"), np.indices(shape)
    area, inside = objects.measures["area"], (max(1, shape[0] - 2), max(1, shape[1] - 2))
    features = {"corners stretched": stretched(grid[[0, -1]][:, [0, -1]], shape)}
    for name, index in (("largest", area.argmax()), ("smallest", area.argmin())):
        part = grid[objects.boxes[index]]
        features[f"{name} object, stretched"] = stretched(part, shape)
        features[f"{name} object, framed"] = placed(
            stretched(part, inside), shape, 1, 1, background
        )
    colours = find_objects(grid, background, "colour")
    rising = colours.colour[np.argsort(colours.measures["area"], kind="stable")]
    ring = np.min([row, column, shape[0] - 1 - row, shape[1] - 1 - column], 0)
    for way, order, place in (
        ("from the rarest, down", rising, row),
        ("from the rarest, across", rising, column),
        ("from the rarest, inwards", rising, ring),
        ("by rank, inwards", rising[::-1], ring),
    ):
        features[f"colours {way}"] = np.append(order, np.int8(background)).take(place, mode="clip")
    return features


def _continued(grid: Grid, background: int) -> Grid:
    """Each row's drawn part, repeated both ways with its own shortest period."""
    result = grid.copy()
    for line in result:
        if len(drawn := np.flatnonzero(line != background)) > 1:
            part = line[drawn[0] : drawn[-1] + 1].tobytes()
            period = next(p for p in range(1, len(part) + 1) if part[p:] == part[:-p])
            line[:] = line[drawn[0] + (np.arange(len(line)) - drawn[0]) % period]
    return result
