"""Level 1: ten families with the same inputs, so that only the demonstrations tell them apart."""

from jax import Array

from arcbase.envs.generated.cells import paint, rolled
from arcbase.envs.generated.primitive import Arguments, primitive
from arcbase.envs.tasks.jax_grids import fallen, oriented

_basic = primitive(
    styles=("sparse", "medium", "dense", "walks", "blobs"), any_direction=False, palette="colour"
)


@_basic
def move_up(grid: Array, a: Arguments) -> Array:
    return rolled(grid, a.height, a.width, -1, 0)


@_basic
def move_down(grid: Array, a: Arguments) -> Array:
    return rolled(grid, a.height, a.width, 1, 0)


@_basic
def move_left(grid: Array, a: Arguments) -> Array:
    return rolled(grid, a.height, a.width, 0, -1)


@_basic
def move_right(grid: Array, a: Arguments) -> Array:
    return rolled(grid, a.height, a.width, 0, 1)


@_basic
def flip_left_right(grid: Array, a: Arguments) -> Array:
    return oriented(grid, a.height, a.width, False, False, True)


@_basic
def flip_top_bottom(grid: Array, a: Arguments) -> Array:
    return oriented(grid, a.height, a.width, False, True, False)


@_basic
def turn_clockwise(grid: Array, a: Arguments) -> Array:
    return oriented(grid, a.height, a.width, True, False, True)


@_basic
def turn_anticlockwise(grid: Array, a: Arguments) -> Array:
    return oriented(grid, a.height, a.width, True, True, False)


@_basic
def recolour(grid: Array, a: Arguments) -> Array:
    return paint(grid, grid == a.colour, a.ink)


@_basic
def gravity(grid: Array, a: Arguments) -> Array:
    return fallen(grid, grid > 0)
