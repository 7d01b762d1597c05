"""Operations that make a new layer from the old one. The grid stays as it is."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arcbase.envs.arc.boards import Board, Box
from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.images import STEPS, WAYS, Image, cells, over
from arcbase.envs.arc_task.scene import Layers, Scene
from arcbase.envs.tasks.jax_grids import until_settled

MAX_COPIES = 16
_WALL = 14  # in place of a colour, for what stops a ray

# Whether to transpose, to mirror left to right, and to mirror top to bottom.
SYMMETRIES = {
    "mirror {} left to right": (0, 1, 0),
    "mirror {} top to bottom": (0, 0, 1),
    "turn {} half round": (0, 1, 1),
    "transpose {}": (1, 0, 0),
    "turn {} clockwise": (1, 1, 0),
    "turn {} anticlockwise": (1, 0, 1),
    "transpose {} the other way": (1, 1, 1),
}


def _ray(image: Image, step: Array) -> Image:
    """Each cell takes the colour of the nearest one behind it. The reach doubles each time."""

    def further(power: Array, image: Image) -> Image:
        return over(image, images.shift(image, *(step << power)))

    return lax.fori_loop(0, (image.shape[-1] - 1).bit_length(), further, image)


def _fill_corners(board: Board) -> Board:
    above, below = images.shifts(board, STEPS[:2])
    return board | (above | below) & (board << 1 | board >> 1)


def rays(scene: Scene) -> Layers:
    """The new cells only, in the colour of the cell that they come from."""
    free = scene.area & ~scene.selected
    walled = over(scene.layer, images.solid(_WALL) & scene.foreground)
    starts = jnp.stack([scene.layer] * 8 + [walled] * 4)
    both = jax.vmap(_ray)(starts, STEPS[np.r_[:8, :4]]) & free
    cast, stopped = both[:8], both[8:] & ~images.equal(both[8:], images.solid(_WALL))[:, None]
    lines = over(cast[::2], cast[1::2])
    joins = cast[::2] & images.equal(cast[::2], cast[1::2])[:, None]
    between = cells(cast[::2]) & cells(cast[1::2])
    straight, diagonal = over(*lines[:2]), over(*lines[2:])

    outside = images.layout(free).flood(scene.border & free, free)
    boxes = until_settled(_fill_corners, scene.selected)
    return {
        tuple(f"cast rays {way}" for way in WAYS): cast,
        ("cast rays vertically", "cast rays horizontally"): lines[:2],
        "cast straight rays": straight,
        "cast diagonal rays": diagonal,
        tuple(f"cast rays {way} to an obstacle" for way in WAYS[:4]): stopped,
        "cast straight rays to an obstacle": over(*stopped),
        ("join equal colours vertically", "join equal colours horizontally"): joins[:2],
        "join equal colours straight": over(*joins[:2]),
        "join equal colours diagonally": over(*joins[2:]),
        "join any colours straight": straight & (between[0] | between[1]),
        "take the crossings of rays": lines[0] & cells(lines[1]),
        "take the holes": straight & ~outside,
        "take the rest of each box": straight & boxes,
    }


def surroundings(scene: Scene) -> Layers:
    layout, free = images.layout(scene.grid), scene.area & ~scene.selected
    moved = images.shifts(scene.layer) & scene.area
    sides, corners = over(*moved[:4]) & free, over(*moved[4:]) & free
    top, left, bottom, right = box = images.bounds(scene.layer)
    inside = layout.rectangle(box)
    wider = layout.rectangle(Box(top - 1, jnp.maximum(left - 1, 0), bottom + 1, right + 1))
    colour = images.solid(images.commonest(scene.layer)) & scene.area
    colour = jnp.where(scene.selected.any(), colour, 0)
    regions = jnp.stack([scene.foreground, free & ~scene.foreground])
    touched, flooded = jax.vmap(layout.flood, (None, 0))(scene.selected | cells(sides), regions)
    return {
        tuple(f"shift the layer {way}" for way in WAYS): moved,
        "take the outline": over(sides, corners),
        "take the cells at the sides": sides,
        "take the cells at the corners": corners & ~cells(sides),
        "take the layer's box": colour & inside,
        "take the frame round the layer's box": colour & wider & ~inside,
        "take the foreground that it touches": scene.grid & touched,
        "flood the background that it touches": colour & flooded,
    }


def symmetries(scene: Scene) -> Layers:
    whole, own = Box(0, 0, *images.size(scene.grid)), images.bounds(scene.layer)
    # A name, whether it is within the layer's box, the symmetry, and a step of the box's size.
    table = [(name.format("the layer"), 0, *how, 0, 0) for name, how in SYMMETRIES.items()][:5]
    table += [(name.format("in its box"), 1, *how, 0, 0) for name, how in SYMMETRIES.items()][:5]
    for way, (down, right) in zip(WAYS[:4], STEPS[:4], strict=True):
        table.append((f"unfold the layer {way}", 1, 0, abs(right), abs(down), down, right))

    def one(row: Array) -> Image:
        box = Box(*(jnp.where(row[0], a, b) for a, b in zip(own, whole, strict=True)))
        top = box.top + row[4] * (box.bottom - box.top)
        left = box.left + row[5] * (box.right - box.left)
        return images.reorient(scene.layer, box, row[1:4] == 1, top, left) & scene.area

    return {tuple(row[0] for row in table): jax.vmap(one)(jnp.array([row[1:] for row in table]))}


def copies(scene: Scene) -> Layers:
    layout, (top, left, bottom, right) = images.layout(scene.grid), images.bounds(scene.layer)
    places = np.arange(layout.n)
    rows = top + (places - top) % jnp.maximum(bottom - top, 1)
    columns = left + (places - left) % jnp.maximum(right - left, 1)

    def one_more(loop: tuple[Image, Board]) -> tuple[Image, Board]:
        made, marks = loop
        row = (marks != 0).argmax()
        first = marks[row] & -marks[row]
        column = jnp.int32(lax.population_count(first - 1))
        step = row - (top + bottom - 1) // 2, column - (left + right - 1) // 2
        return over(made, images.shift(scene.layer, *step)), marks ^ (places == row) * first

    marks = scene.foreground & ~scene.selected
    start = jnp.zeros_like(scene.layer), jnp.where(images.count(marks) <= MAX_COPIES, marks, 0)
    made, _ = lax.while_loop(lambda loop: loop[1].any(), one_more, start)
    return {
        "tile the grid with the layer": images.resample(scene.layer, rows, columns) & scene.area,
        "copy the layer onto each other cell": made & scene.area,
    }


def _from_matching_rows(image: Image) -> Image:
    """Fills gaps from the rows that agree wherever both have a cell, if they all offer the same."""
    known, pairs = cells(image), jnp.moveaxis(image[:, :, None] ^ image[:, None], 0, 1)
    shared = known[:, None] & known
    matches = (shared != 0) & (cells(pairs) & shared == 0)
    ones = images.union(jnp.where(matches[:, None], image.T[:, :, None], 0))
    zeros = images.union(jnp.where(matches[:, None], (~image & known).T[:, :, None], 0))
    return over(image, ones & ~cells(ones & zeros))


def mend(scene: Scene) -> Layers:
    """The layer takes the colours that the rest of a symmetric or repeating pattern has there."""
    known = scene.grid & ~scene.selected
    known = lax.fori_loop(0, 4, lambda _, x: images.transpose(_from_matching_rows(x)), known)
    turned = images.transpose(known)
    agrees = (cells(known) & cells(turned) == images.equal(known, turned)).all()
    return {"mend the pattern": over(known, jnp.where(agrees, turned, 0)) & scene.selected}


def recolour(scene: Scene) -> Layers:
    def grow(image: Image) -> Image:
        return over(image, *images.shifts(image, STEPS[:4])) & scene.area

    layer = scene.layer
    others = scene.grid & scene.foreground & ~scene.selected
    first = images.solid(images.commonest(layer))
    rest = layer & ~images.equal(layer, first)
    second = jnp.where(rest.any(), images.solid(images.commonest(rest)), first)
    two = images.equal(layer, first) | images.equal(layer, second)
    return {
        "take the nearest other colour": until_settled(grow, others) & scene.selected,
        "swap the two commonest colours": layer ^ (first ^ second) & two,
    }
