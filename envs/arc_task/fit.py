"""Looks ahead: how well each action's result would fit the demonstrations' outputs."""

from itertools import groupby
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.arc.boards import settle
from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.images import Image, cells, count
from arcbase.envs.arc_task.operations import SUBMIT, Operations
from arcbase.envs.arc_task.scene import Scene
from arcbase.envs.hashing import fold, mix

NUM_FEATURES = 28
WRONG_CELLS = 2  # the feature that counts them, on a log scale


class Outlook(NamedTuple):
    """For each action, over all the demonstrations."""

    fit: Array  # f32[A, NUM_FEATURES], from 0 to 1
    possible: Array  # bool[A]: there is a result in each, and a layer in at least one
    digest: Array  # u32[A], equal for equal results


def wrong_cells(grid: Image, output: Image) -> Array:
    """A missing or spare cell is wrong too."""
    return count(cells(grid ^ output))


def _digest(image: Image) -> Array:
    places = mix(jnp.arange(1, image.shape[-2] * image.shape[-1] + 1, dtype=np.uint32))
    return mix(image.reshape(*image.shape[:-2], -1) + places).sum(-1)


def _of_grids(scene: Scene, output: Image) -> Array:
    """i32[7], about one grid."""
    wanted, wrong = scene._replace(grid=output), cells(scene.grid ^ output)
    boards = wrong, scene.area ^ wanted.area, scene.foreground ^ wanted.foreground
    counts = count(settle(jnp.stack([*boards, wrong & scene.foreground])))
    misplaced = abs(count(images.by_colour(scene.grid)) - count(images.by_colour(output))).sum()
    return jnp.hstack(settle([counts, misplaced, *images.size(scene.grid)]))


def _of_layers(scene: Scene, output: Image) -> Array:
    """i32[19], about one layer."""
    wrong, foreground = settle((cells(scene.grid ^ output), scene.foreground))
    selected, right = settle((scene.selected, images.equal(scene.layer, output)))
    wanted = scene._replace(grid=output).foreground
    boards = selected, wrong, wrong & right, ~wrong & ~right, ~wrong & ~foreground
    counts = [count(selected & board) for board in (*boards, wrong & foreground, settle(wanted))]
    by_colour = count(selected & settle(images.by_colour(output)))
    box = images.layout(selected).bounds(selected)
    return jnp.hstack(settle([*counts, by_colour, box.bottom - box.top, box.right - box.left]))


def _counts(operations: Operations, scene: Scene, output: Image) -> list[Array]:
    """By action: the counts of its grid, those of its layer, and a digest of both."""
    parts = []
    for same_grid, neighbours in groupby(operations.results(scene), lambda x: x.grid.ndim == 2):
        own = [*neighbours]
        layers = settle(jnp.concatenate([x.layer for x in own]))
        grids = scene.grid if same_grid else settle(jnp.concatenate([x.grid for x in own]))
        given = scene._replace(grid=grids, layer=layers), output
        axes = Scene(None if same_grid else 0, 0, None, None), None  # type: ignore[arg-type]
        digest = mix(_digest(grids)) + _digest(layers)
        parts.append([*(jax.vmap(f, axes)(*given) for f in (_of_grids, _of_layers)), digest])
    return settle([*map(jnp.concatenate, zip(*parts, strict=True))])


def _features(of_grids: Array, of_layers: Array, output: Image) -> tuple[Array, Array]:
    """On one demonstration; and for each colour, the share of the layer that should have it."""
    wrong, spare, wrong_shape, wrong_foreground, misplaced, height, width = of_grids.T
    selected, on_wrong, mends, spoils, on_right_background, on_wrong_foreground, on_wanted = (
        of_layers.T[:7]
    )
    by_colour, box_height, box_width = of_layers[:, 7:17], *of_layers.T[17:]
    goal_height, goal_width = images.size(output)

    def share(part: Array, whole: Array) -> Array:
        return part / jnp.maximum(whole, 1)

    def against_now(x: Array) -> Array:
        """0.5 for no change."""
        return (x + 0.5) / (x + x[SUBMIT] + 1)

    def multiple(a: Array, b: Array) -> Array:
        return a % jnp.maximum(b, 1) == 0

    features = [
        # The grid
        wrong == 0,
        against_now(wrong),
        jnp.log1p(wrong) / 7,
        against_now(wrong_shape),
        wrong_shape == 0,
        against_now(misplaced),
        misplaced == 0,
        share(wrong_foreground, wrong),
        # Its size
        share(spare, spare + goal_height * goal_width),
        (height == goal_height) / 2 + (width == goal_width) / 2,
        multiple(goal_height, height) & multiple(goal_width, width),
        multiple(height, goal_height) & multiple(width, goal_width),
        (box_height == goal_height) & (box_width == goal_width),
        (box_height == goal_height + 2) & (box_width == goal_width + 2),
        # Where the layer is
        jnp.log1p(selected) / 7,
        share(on_wrong, selected),
        (on_wrong == selected) & (selected > 0),
        share(on_wrong, wrong),
        on_wrong == wrong,
        share(on_wrong_foreground, on_wrong),
        share(on_right_background, selected - on_wrong),
        share(on_wanted, selected),
        # What stamping or painting it would do
        share(mends, wrong),
        share(mends, mends + spoils),
        (mends > 0) & (spoils == 0),
        share(by_colour.max(1), selected),
        (by_colour.max(1) == selected) & (selected > 0),
    ]
    return jnp.stack(features, 1, dtype=jnp.float32), share(by_colour, selected[:, None])


def look_ahead(operations: Operations, scenes: Scene, outputs: Image, number: Array) -> Outlook:
    """At the first `number` scenes, which are the demonstrations."""

    def one(index: Array) -> tuple[Array, ...]:
        scene, output = jax.tree.map(lambda x: x[index], (scenes, outputs))
        of_grids, of_layers, digest = _counts(operations, scene, output)
        no_grid, has_layer = of_grids[:, -1] == 0, of_layers[:, 0] > 0
        return *_features(of_grids, of_layers, output), no_grid, has_layer, fold(digest, index)

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(one, number))
    totals = jax.lax.fori_loop(0, number, lambda i, x: jax.tree.map(jnp.add, x, one(i)), zeros)
    features, by_colour, no_grid, has_layer, digest = totals
    fit = jnp.hstack([features, by_colour.max(1, keepdims=True)]) / number
    return Outlook(fit, ~no_grid & (has_layer | (fit[:, 1] != 0.5)), digest)
