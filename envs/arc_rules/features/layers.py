"""Ways to fill a grid of the output's size from a crop of any other size."""

from functools import cache, partial

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.grids import cached, likeliest, overlay, stretched, tiled
from arcbase.envs.arc_rules.features.symmetries import UNKNOWN, repaired
from arcbase.envs.tasks.numpy_grids import COLOURS, ORIENTATIONS, Grid, placed

AS_IT_IS = "top left"
_MOST_PARTS = 6


@partial(cached, size=512)  # A task may have a hundred crops of each input.
def layers(crop: Grid, background: int, shape: tuple[int, int]) -> Features:
    """Colours, and a few numbers that tell the tiles apart."""
    (height, width), (row, column) = crop.shape, np.indices(shape)
    spare_rows, spare_columns = shape[0] - height, shape[1] - width

    def at(top: int, left: int, fill: int = background) -> Grid:
        return placed(crop, shape, top, left, fill)

    # Evenly spaced windows, so that there may be a divider between them.
    tops, lefts = (
        _spaced(spare, max(1, (new - spare) // new))
        for spare, new in ((spare_rows, shape[0]), (spare_columns, shape[1]))
    )
    parts = [at(top, left) for top in tops[:_MOST_PARTS] for left in lefts[:_MOST_PARTS]]
    blank, mirrored = np.full(shape, background, np.int8), np.hstack([crop, crop[:, ::-1]])
    continued = at(0, 0, UNKNOWN)
    if min(spare_rows, spare_columns) >= 0:
        continued = repaired(continued, UNKNOWN)
    middle = spare_rows // 2, spare_columns // 2
    return {
        AS_IT_IS: at(0, 0),
        "stretched": stretched(crop, shape),
        **{f"tiled, {name}": tiled(turn(crop), shape) for name, turn in ORIENTATIONS.items()},
        "tile": 10 * (row // height) + column // width,
        "parts overlaid": overlay(parts, background),
        "parts drawn on": (np.array(parts) != background).sum(0),
        **{f"part {k}": part for k, part in enumerate([*parts, *[blank] * 6][:_MOST_PARTS])},
        "kaleidoscope": tiled(np.vstack([mirrored, mirrored[::-1]]), shape),
        "top right": at(0, spare_columns),
        "bottom left": at(spare_rows, 0),
        "bottom right": at(spare_rows, spare_columns),
        "centred": at(*middle),
        "edges drawn out": crop[
            (row - middle[0]).clip(0, height - 1), (column - middle[1]).clip(0, width - 1)
        ],
        "continued": np.where(continued == UNKNOWN, tiled(crop, shape), continued),
        **_pooled(crop, background, shape),
        "tile's row": row // height,
        "tile's column": column // width,
        "place in its block": 10 * (row * height % shape[0]) + column * width % shape[1],
        "blank": blank,
    }


@cache
def _spaced(last: int, count: int) -> list[int]:
    return np.linspace(0, last, count).round().astype(int).tolist()


def _pooled(crop: Grid, background: int, shape: tuple[int, int]) -> Features:
    """Each cell stands for a block of the crop."""
    rows, columns = (np.arange(n) * old // n for old, n in zip(crop.shape, shape, strict=True))
    cells = (crop[..., None] == COLOURS).astype(int)
    counts = np.add.reduceat(np.add.reduceat(cells, rows, 0), columns, 1)
    return {
        "commonest of its block": counts.argmax(-1).astype(np.int8),
        "commonest drawn in its block": likeliest(counts, background),
    }
