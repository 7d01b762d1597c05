"""Every operation of env=arc_task in plain NumPy. A grid has its own size; a layer has -1 gaps."""

from collections import Counter

import numpy as np
from scipy import ndimage

COLOURS = ["black", "blue", "red", "green", "yellow", "grey", "magenta", "orange", "sky", "maroon"]
WAYS = {"down": (1, 0), "up": (-1, 0), "right": (0, 1), "left": (0, -1)}
CORNERS = {"down right": (1, 1), "up left": (-1, -1), "down left": (1, -1), "up right": (-1, 1)}
ALL_WAYS = WAYS | CORNERS
SYMMETRIES = {
    "mirror {} left to right": np.fliplr,
    "mirror {} top to bottom": np.flipud,
    "turn {} half round": lambda x: np.rot90(x, 2),
    "transpose {}": np.transpose,
    "turn {} clockwise": lambda x: np.rot90(x, -1),
    "turn {} anticlockwise": np.rot90,
    "transpose {} the other way": lambda x: np.rot90(x, 2).T,
}


def only(image, cells):
    return np.where(cells, image, -1)


def over(*images):
    return images[0] if len(images) == 1 else np.where(images[0] < 0, over(*images[1:]), images[0])


def placed(part, top, left, shape):
    whole = np.full(shape, -1)
    for (row, column), colour in np.ndenumerate(part):
        if 0 <= top + row < shape[0] and 0 <= left + column < shape[1]:
            whole[top + row, left + column] = colour
    return whole


def moved(image, step):
    return placed(image, *step, image.shape)


def commonest(colours, sign=1):
    counts = Counter(colours[colours >= 0].tolist())
    return min(counts, key=lambda colour: (-sign * counts[colour], colour), default=0)


def box_of(cells):
    return (ndimage.find_objects(cells.astype(int)) or [(slice(0, 0),) * 2])[0]


def border(shape):
    return ~ndimage.binary_erosion(np.ones(shape, bool))


def selections(grid, layer, background):
    front, chosen = only(grid, grid != background), layer >= 0
    around = np.array([moved(layer, step) for step in ALL_WAYS.values()])
    near, alike = around >= 0, around == layer
    rows, columns = np.indices(grid.shape)
    down, across = box_of(chosen)
    blocks = sum(ndimage.binary_opening(layer == c, np.ones((2, 2))) for c in range(10)) > 0
    others = (front >= 0) & ~chosen
    of_grid = {
        "select the foreground": front >= 0,
        "select everything": True,
        **{f"select {name}": grid == colour for colour, name in enumerate(COLOURS)},
        "select the background": front < 0,
        "select the commonest colour": front == commonest(front),
        "select the rarest colour": front == commonest(front, -1),
        "select the rest": ~chosen,
        "select the other foreground": others,
    }
    of_layer = {
        "keep what is on background": front < 0,
        "keep what is on foreground": front >= 0,
        "drop the commonest colour": layer != commonest(layer),
        "drop the rarest colour": layer != commonest(layer, -1),
        "keep the interior": near.all(0),
        "keep the edges": ~near.all(0),
        "keep the corners": (near[:2].sum(0) == 1) & (near[2:4].sum(0) == 1),
        "keep the ends": near[:4].sum(0) == 1,
        "keep the junctions": near[:4].sum(0) >= 3,
        "keep the horizontal runs": alike[2:4].any(0),
        "keep the vertical runs": alike[:2].any(0),
        "keep the 2 × 2 blocks": blocks,
        "drop the 2 × 2 blocks": ~blocks,
        "keep what touches other foreground": ndimage.binary_dilation(others, np.ones((3, 3))),
        "keep the top row": rows == down.start,
        "keep the bottom row": rows == down.stop - 1,
        "keep the left column": columns == across.start,
        "keep the right column": columns == across.stop - 1,
        "keep every other row": (rows - down.start) % 2 == 0,
        "keep every other column": (columns - across.start) % 2 == 0,
        "keep the border": border(grid.shape),
        "keep the lines across the grid": (layer == layer[:, :1]).all(1)[:, None]
        | (layer == layer[0]).all(0),
    }
    results = {name: only(grid, cells) for name, cells in of_grid.items()}
    return results | {name: only(layer, cells) for name, cells in of_layer.items()}


def regions(cells, structure=None):
    labels, count = ndimage.label(cells, structure)
    return [labels == number + 1 for number in range(count)]


def objects(layer):
    patches = [each for colour in range(10) for each in regions(layer == colour)]
    things, nothing = regions(layer >= 0, np.ones((3, 3))), np.full(layer.shape, -1)

    def keep(among, test):
        return only(layer, sum(cells for cells in among if test(cells)) > 0)

    def marks(cells):
        return (layer[cells] != commonest(layer[cells])).sum()

    def changed(function):
        result = nothing.copy()
        for cells in things:
            box = box_of(cells)
            result[box] = np.maximum(result[box], function(only(layer, cells)[box]))
        return result

    def symmetric(cells):
        return (np.fliplr(layer[box_of(cells)]) == layer[box_of(cells)])[cells[box_of(cells)]].all()

    def centre(part):
        rows, columns = (
            abs(2 * x - n + 1) <= 1 for x, n in zip(np.indices(part.shape), part.shape, strict=True)
        )
        return part & rows & columns

    centres, results = np.zeros(layer.shape, bool), {}
    for cells in patches:
        centres[box_of(cells)] |= centre(cells[box_of(cells)])
    for word, among in (("patches", patches), ("objects", things)):
        sizes = [cells.sum() for cells in among]
        results |= {
            f"keep the largest {word}": keep(among, lambda x, s=sizes: x.sum() == max(s)),
            f"keep the smallest {word}": keep(among, lambda x, s=sizes: x.sum() == min(s)),
            f"drop {word} of 1 cell": keep(among, lambda x: x.sum() > 1),
            f"keep {word} of a size of their own": keep(
                among, lambda x, s=sizes: s.count(x.sum()) == 1
            ),
        }
    for size in (1, 2, 3, 4):
        results[f"keep patches of size {size}"] = keep(patches, lambda x, n=size: x.sum() == n)
    all_marks = [*map(marks, things)]
    return results | {
        "keep patches on the border": keep(patches, lambda x: x[border(x.shape)].any()),
        "drop patches on the border": keep(patches, lambda x: not x[border(x.shape)].any()),
        "keep rectangular patches": keep(patches, lambda x: x[box_of(x)].all()),
        "drop rectangular patches": keep(patches, lambda x: not x[box_of(x)].all()),
        "keep the patches' centres": only(layer, centres),
        "keep symmetric objects": keep(things, symmetric),
        "drop symmetric objects": keep(things, lambda x: not symmetric(x)),
        "keep objects of one colour": keep(things, lambda x: not marks(x)),
        "keep the objects with most marks": keep(things, lambda x: marks(x) == max(all_marks)),
        "keep the objects with fewest marks": keep(things, lambda x: marks(x) == min(all_marks)),
        "give each object its commonest colour": changed(lambda x: only(commonest(x), x >= 0)),
        "give each object its rarest colour": changed(lambda x: only(commonest(x, -1), x >= 0)),
        "mirror each object left to right": changed(np.fliplr),
        "mirror each object top to bottom": changed(np.flipud),
    }


def rays(grid, layer, background):
    free = layer < 0

    def ray(image, step):
        copies = [moved(image, np.multiply(step, k)) for k in range(max(image.shape))]
        return only(over(*copies), free)

    cast = [ray(layer, step) for step in ALL_WAYS.values()]
    walled = over(layer, only(99, grid != background))
    stopped = [only(x := ray(walled, step), x != 99) for step in WAYS.values()]
    joins = [only(a, a == b) for a, b in zip(cast[::2], cast[1::2], strict=True)]
    straight, has = over(*cast[:4]), np.array(cast) >= 0
    boxes = ~free
    for _ in range(grid.size):
        near = [moved(boxes * 1, step) > 0 for step in WAYS.values()]
        boxes, before = boxes | (near[0] | near[1]) & (near[2] | near[3]), boxes
        if (boxes == before).all():
            break
    return {
        **{f"cast rays {way}": x for way, x in zip(ALL_WAYS, cast, strict=True)},
        **{f"cast rays {way} to an obstacle": x for way, x in zip(WAYS, stopped, strict=True)},
        "cast rays vertically": over(*cast[:2]),
        "cast rays horizontally": over(*cast[2:4]),
        "cast straight rays": straight,
        "cast diagonal rays": over(*cast[4:]),
        "cast straight rays to an obstacle": over(*stopped),
        "join equal colours vertically": joins[0],
        "join equal colours horizontally": joins[1],
        "join equal colours straight": over(*joins[:2]),
        "join equal colours diagonally": over(*joins[2:]),
        "join any colours straight": only(straight, has[:2].all(0) | has[2:4].all(0)),
        "take the crossings of rays": only(straight, has[:2].any(0) & has[2:4].any(0)),
        "take the holes": only(straight, ndimage.binary_fill_holes(~free)),
        "take the rest of each box": only(straight, boxes),
    }


def mended(known):
    for _ in range(4):
        filled = known.copy()
        for row, own in zip(filled, known, strict=True):
            shared = (own >= 0) & (known >= 0)
            matching = known[shared.any(1) & ((own == known) | ~shared).all(1)]
            for column in np.flatnonzero(own < 0):
                if len(offers := {*matching[:, column]} - {-1}) == 1:
                    row[column] = offers.pop()
        known = filled.T
    square = placed(known, 0, 0, (max(known.shape),) * 2)
    agrees = ((square == square.T) | (square < 0) | (square.T < 0)).all()
    return over(known, placed(square.T, 0, 0, known.shape)) if agrees else known


def other_layers(grid, layer, background):
    chosen, front, shape = layer >= 0, grid != background, grid.shape
    around = [moved(layer, step) for step in ALL_WAYS.values()]
    sides, (down, across) = only(over(*around[:4]), ~chosen), box_of(chosen)
    part, colour = layer[down, across], commonest(layer)
    inside = placed(np.zeros_like(part), down.start, across.start, shape) >= 0
    touching = ndimage.binary_dilation(chosen)

    def reached(region):
        return ndimage.binary_propagation(touching & region, mask=region)

    results = {f"shift the layer {way}": x for way, x in zip(ALL_WAYS, around, strict=True)}
    for name, function in [*SYMMETRIES.items()][:5]:
        results[name.format("the layer")] = placed(function(layer), 0, 0, shape)
        results[name.format("in its box")] = placed(function(part), down.start, across.start, shape)
    for way, step in WAYS.items():
        corner = np.add((down.start, across.start), np.multiply(step, part.shape))
        results[f"unfold the layer {way}"] = placed(np.flip(part, abs(step[1])), *corner, shape)

    rows, columns = np.indices(shape)
    tiled = layer
    if part.size:
        tiled = part[(rows - down.start) % len(part), (columns - across.start) % part.shape[1]]
    marks, centre = np.argwhere(front & ~chosen), (np.array(part.shape) - 1) // 2
    copies = [placed(part, *(mark - centre), shape) for mark in marks[: 16 * (len(marks) <= 16)]]
    nearest = only(grid, front & ~chosen)
    for _ in range(sum(shape)):
        nearest = over(nearest, *(moved(nearest, step) for step in WAYS.values()))
    rest = only(layer, layer != colour)
    second = commonest(rest) if (rest >= 0).any() else colour
    return results | {
        "take the outline": only(over(*around), ~chosen),
        "take the cells at the sides": sides,
        "take the cells at the corners": only(over(*around[4:]), ~touching),
        "take the layer's box": only(colour, inside),
        "take the frame round the layer's box": only(
            colour, ndimage.binary_dilation(inside, np.ones((3, 3))) & ~inside
        ),
        "take the foreground that it touches": only(grid, reached(front)),
        "flood the background that it touches": only(colour, reached(~front & ~chosen)),
        "tile the grid with the layer": tiled,
        "copy the layer onto each other cell": over(*copies, np.full(shape, -1)),
        "mend the pattern": only(mended(only(grid, ~chosen)), chosen),
        "take the nearest other colour": only(nearest, chosen),
        "swap the two commonest colours": np.select(
            [layer == colour, layer == second], [second, colour], layer
        ),
    }


def edits(grid, layer, background):
    chosen, front = layer >= 0, only(grid, grid != background)
    colours = {f"paint {name}": colour for colour, name in enumerate(COLOURS)}
    colours |= {"erase": background, "paint in the commonest colour": commonest(front)}
    colours |= {"paint in the rarest colour": commonest(front, -1)}
    on_grid = {name: only(colour, chosen) for name, colour in colours.items()} | {
        "stamp": layer,
        "stamp on background": only(layer, front < 0),
        "stamp on foreground": only(layer, front >= 0),
    }
    either = over(front, layer)
    on_blank = {
        "erase all but the layer": layer,
        "layer and foreground": only(layer, front >= 0),
        "layer or foreground": either,
        "layer xor foreground": only(either, chosen != (front >= 0)),
        "neither layer nor foreground": only(commonest(either), either < 0),
    }
    free, moves = chosen | (front < 0), {}
    for way, step in WAYS.items():
        slid = fallen = layer
        while chosen.any() and (only(moved(slid, step), free) >= 0).sum() == chosen.sum():
            slid = moved(slid, step)
        for _ in range(2 * max(grid.shape)):
            room = moved((free & (fallen < 0)) * 1, np.negative(step)) > 0
            fallen = over(only(fallen, ~room), moved(only(fallen, room), step))
        moves |= {f"move {way}": moved(layer, step), f"slide {way}": slid, f"fall {way}": fallen}
    below = grid, np.full(grid.shape, background), np.where(chosen, background, grid)
    groups = zip((on_grid, on_blank, moves), below, strict=True)
    return {name: (over(x, under), x) for group, under in groups for name, x in group.items()}


def new_grids(grid, layer, background, input_size):
    (height, width), chosen, (down, across) = grid.shape, layer >= 0, box_of(layer >= 0)
    count = len({*grid.flat} - {background})

    def enlarged(x, rows, columns):
        return x.repeat(rows, 0).repeat(columns, 1)

    def repeated(rows, columns):
        return np.tile(grid, (rows, columns))[:rows, :columns]

    def new(x):
        return np.append(True, (x[1:] != x[:-1]).any(1))

    def thirds(length):
        return [int((i + 0.5) * length / 3) for i in range(3)]

    grids = {name.format("the grid"): function(grid) for name, function in SYMMETRIES.items()} | {
        "crop to the layer": grid[down, across],
        "crop inside the layer": grid[down, across][1:-1, 1:-1],
        "drop lines without the layer": grid[chosen.any(1)][:, chosen.any(0)],
        "drop lines that the layer fills": grid[~chosen.all(1)][:, ~chosen.all(0)],
        "drop repeated lines": grid[new(grid)][:, new(grid.T)],
        "enlarge twice": enlarged(grid, 2, 2),
        "enlarge three times": enlarged(grid, 3, 3),
        "enlarge by the number of colours": enlarged(grid, count, count),
        "shrink to a half": grid[::2, ::2],
        "shrink to a third": grid[1::3, 1::3],
        "shrink to 3 × 3": grid[thirds(height)][:, thirds(width)],
        "repeat rightwards": np.tile(grid, (1, 2)),
        "repeat downwards": np.tile(grid, (2, 1)),
        "repeat 3 × 3": np.tile(grid, (3, 3)),
        "repeat by the number of colours": np.tile(grid, (count, count)),
        "repeat or cut to the input's size": repeated(*input_size),
        "unfold right": np.hstack([grid, np.fliplr(grid)]),
        "unfold down": np.vstack([grid, np.flipud(grid)]),
        "unfold left": np.hstack([np.fliplr(grid), grid]),
        "unfold up": np.vstack([np.flipud(grid), grid]),
        "crop to the left half": grid[:, : width // 2],
        "crop to the right half": grid[:, width - width // 2 :],
        "crop to the top half": grid[: height // 2],
        "crop to the bottom half": grid[height - height // 2 :],
        **{f"crop to {n} × {n}": repeated(n, n) for n in (1, 2, 3)},
        "trim the border": grid[1:-1, 1:-1],
        "copy the grid into each cell of the layer": np.where(
            enlarged(chosen, height, width), np.tile(grid, grid.shape), background
        ),
        "double the canvas": np.pad(grid, ((0, height), (0, width)), constant_values=background),
    }
    parts = {
        "right half": (grid[:, : width // 2], grid[:, width - width // 2 :]),
        "bottom half": (grid[: height // 2], grid[height - height // 2 :]),
        "right third": (grid[:, : 2 * width // 3], grid[:, width - width // 3 :]),
        "bottom third": (grid[: 2 * height // 3], grid[height - height // 3 :]),
    }
    return {name: (x, only(x, x != background)) for name, x in grids.items()} | {
        f"split off the {name}": (first, placed(only(x, x != background), 0, 0, first.shape))
        for name, (first, x) in parts.items()
    }


def results(grid, layer, background, input_size):
    """By name, the new grid and the new layer."""
    given = grid, layer, background
    layers = selections(*given) | objects(layer) | rays(*given) | other_layers(*given)
    layers |= {"submit": layer, "look": layer}
    same_grid = {name: (grid, x) for name, x in layers.items()}
    return same_grid | edits(*given) | new_grids(*given, input_size)
