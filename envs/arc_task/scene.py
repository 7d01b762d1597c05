"""What an operation acts on: one of a task's grids, and a layer of selected cells above it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from arcbase.envs.arc.boards import Board, Box
from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.images import Image


class Scene(NamedTuple):
    grid: Image
    layer: Image  # within the grid, and with colours of its own
    background: Array  # i32, a colour
    input_size: Array  # i32[2]

    @property
    def area(self) -> Board:
        return images.cells(self.grid)

    @property
    def selected(self) -> Board:
        return images.cells(self.layer)

    @property
    def foreground(self) -> Board:
        return self.area & ~images.equal(self.grid, images.solid(self.background))

    @property
    def blank(self) -> Image:
        """The grid with nothing but background."""
        return images.solid(self.background) & self.area

    @property
    def border(self) -> Board:
        height, width = images.size(self.grid)
        inside = Box(1, 1, height - 1, jnp.maximum(width - 1, 1))
        return self.area & ~images.layout(self.grid).rectangle(inside)

    def with_grid(self, grid: Image) -> "Scene":
        """With the new grid's foreground as the layer."""
        return self._replace(grid=grid, layer=grid & self._replace(grid=grid).foreground)


# An operation gives its results by name: new layers, or whole scenes. A tuple of names stands for
# results that are stacked on a first axis. An empty grid says that there is no result.
type Layers = dict[str | tuple[str, ...], Image]
type Scenes = dict[str | tuple[str, ...], Scene]


def first_scenes(inputs: Image, num_demonstrations: Array | int) -> Scene:
    """Of a task's inputs, of which the demonstrations' come first."""

    def scene(grid: Image, background: Array) -> Scene:
        return Scene(grid, grid, background, jnp.stack(images.size(grid))).with_grid(grid)

    return jax.vmap(scene)(inputs, _backgrounds(inputs, num_demonstrations))


def _backgrounds(inputs: Image, num_demonstrations: Array | int) -> Array:
    """One colour for the task if it suits every demonstration, and otherwise each grid's own.

    A grid's own is black, unless that has under a third of the cells and another colour over half.
    A colour suits a grid if it is the grid's own, or has over half of its border.
    """

    def colour_counts(grid: Image) -> Array:
        border = Scene(grid, grid, None, None).border  # type: ignore[arg-type]
        return images.count(
            images.by_colour(grid) & jnp.stack([images.cells(grid), border])[:, None]
        )

    counts, on_border = jax.vmap(colour_counts, out_axes=1)(inputs)  # i32[S, 10]
    size, most = counts.sum(1), counts.max(1)
    own = jnp.where((3 * counts[:, 0] < size) & (2 * most > size), counts.argmax(1), 0)
    shown, is_own = jnp.arange(len(inputs)) < num_demonstrations, own[:, None] == images.COLOURS
    suits = is_own | (2 * on_border > on_border.sum(1, keepdims=True))
    agreed = suits.all(0, where=shown[:, None]) & is_own.any(0, where=shown[:, None])
    # A picture that lacks the colour which every demonstration has is on another background.
    has_it = counts[:, agreed.argmax()] > 0
    elsewhere = has_it.all(where=shown) & ~has_it & (most < size)
    return jnp.where(agreed.any() & ~elsewhere, agreed.argmax(), own)
