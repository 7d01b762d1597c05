"""The parts and summaries of an input from which its output may be made, simplest first."""

import numpy as np

from arcbase.envs.arc_rules.features import symmetries
from arcbase.envs.arc_rules.features.grids import (
    cached,
    likeliest,
    overlay,
    repeating_tile,
)
from arcbase.envs.arc_rules.features.objects import KINDS, Objects, dividers, find_objects
from arcbase.envs.tasks.numpy_grids import COLOURS, Grid, box_of, placed, tally

WHOLE = "the whole grid"


@cached
def crops(grid: Grid, background: int) -> dict[str, Grid]:
    """A crop that this grid does not have is left out."""
    drawing, (rows, columns) = grid[box_of(grid != background)], dividers(grid, background)
    found = {
        WHOLE: grid,
        "the drawing": drawing,
        "without dividers": grid[~rows][:, ~columns],
        "without blank lines": _without_blanks(grid, background),
        "without repeated lines": _squeezed(grid),
        "the drawing without repeated lines": _squeezed(drawing),
        "without blank or repeated lines": _without_blanks(_squeezed(grid), background),
        "a cell for each panel": _panel_colours(grid, background),
        "the repeating tile": repeating_tile(grid),
        "the drawing's repeating tile": repeating_tile(drawing),
    }
    found["the drawing, a cell for each panel"] = found["a cell for each panel"][
        box_of(found["a cell for each panel"] != background)
    ]
    hidden = {"": symmetries.hidden_colour(grid)} | {f" {c}": int(c) for c in np.unique(grid)}
    for name, colour in hidden.items():
        whole = symmetries.repaired(grid, colour)
        found[f"what lies under the colour{name}"] = whole[box_of(grid == colour)]
    for kind in KINDS:
        objects = find_objects(grid, background, kind)
        if kind in ("object", "panel"):
            found[f"{kind}s overlaid"] = _overlaid(grid, background, objects)
        chosen = _choices(objects, background)
        parts = {index: _parts(grid, background, objects, index) for index in {*chosen.values()}}
        for name, index in chosen.items():
            own = f"{kind} {name}"
            names = own, f"inside of {own}", f"{own}, alone", f"{own}, with a margin"
            found.update(zip(names, parts[index], strict=True))
    return {name: crop for name, crop in found.items() if crop.size}


def _parts(grid: Grid, background: int, objects: Objects, index: int) -> tuple[Grid, ...]:
    down, across = box = objects.boxes[index]
    wider = grid[max(0, down.start - 1) : down.stop + 1, max(0, across.start - 1) : across.stop + 1]
    return grid[box], grid[box][1:-1, 1:-1], objects.cut_out(grid, index, background), wider


def _choices(objects: Objects, background: int) -> dict[str, int]:
    """Objects that stand out. Ties go to the largest."""
    area, drawn = objects.measures["area"], objects.colour != background
    scores = {f"of colour {c}": objects.colour == c for c in np.unique(objects.colour)}
    scores |= {f"with most of {c}": objects.counts[:, c] for c in COLOURS[objects.counts.any(0)]}
    measures = np.array([*objects.measures.values()])
    both = 10**4 * drawn + np.hstack([measures, -measures]).reshape(-1, len(area))
    names = [*scores, *(f"with {word} {x}" for x in objects.measures for word in ("most", "least"))]
    chosen = (1000 * np.vstack([*scores.values(), both]) + area).argmax(1)
    return dict(zip(names, chosen.tolist(), strict=True))


def _overlaid(grid: Grid, background: int, objects: Objects) -> Grid:
    """The objects on top of each other, centred."""
    parts = [grid[box] for box in objects.boxes[:30]]
    height, width = shape = max(map(len, parts)), max(len(part.T) for part in parts)
    centred = (
        placed(x, shape, (height - len(x)) // 2, (width - len(x.T)) // 2, background) for x in parts
    )
    return overlay(centred, background)


def _squeezed(grid: Grid) -> Grid:
    for _ in range(2):
        grid = grid[np.append(True, (grid[1:] != grid[:-1]).any(1))].T
    return grid


def _without_blanks(grid: Grid, background: int) -> Grid:
    return grid[(grid != background).any(1)][:, (grid != background).any(0)]


def _panel_colours(grid: Grid, background: int) -> Grid:
    panels = find_objects(grid, background, "panel")
    colours = [likeliest(tally(grid[box]), background) for box in panels.boxes]
    return np.array(colours).reshape(len(np.unique(panels.edges[0])), -1)
