import jax
import numpy as np
import pytest
import task_reference
from scipy import ndimage

from arcbase.envs.arc_task import images
from arcbase.envs.arc_task.operations import GROUPS, Operations
from arcbase.envs.arc_task.scene import Scene, first_scenes

CANVAS = 30


def padded(grid):
    return np.int8(task_reference.placed(grid, 0, 0, (CANVAS, CANVAS)))


def random_scene(rng, number):
    shape = (CANVAS, CANVAS) if number < 3 else tuple(rng.integers(1, 5 + number % 12, 2))
    palette = rng.permutation(10)[: rng.integers(2, 5)]
    background, blobs = palette[0], ndimage.uniform_filter(rng.random(shape), 1 + number % 3)
    grid = np.where(
        blobs < np.quantile(blobs, rng.random()), rng.choice(palette, shape), background
    )
    if number % 4 == 1:  # a pattern to mend
        grid = np.tile(rng.integers(0, 10, (3, 4)), (10, 8))[: shape[0], : shape[1]]
    chosen = [grid != background, rng.random(shape) < 0.15, grid == palette[1], blobs > 0.45]
    layer = np.where(chosen[number % 4], grid if number % 3 else rng.choice(palette, shape), -1)
    return grid, layer, int(background), rng.integers(1, 12, 2)


@pytest.mark.slow
def test_every_operation_agrees_with_its_statement_in_numpy():
    operations, rng, acted = Operations.of(GROUPS), np.random.default_rng(0), set()
    assert len({*operations.names}) == len(operations.names) <= 200
    unpack = jax.jit(jax.numpy.vectorize(images.unpack, signature="(k,n)->(n,n)"))
    for number in range(60):
        grid, layer, background, size = given = random_scene(rng, number)
        packed = images.pack(padded(grid)), images.pack(padded(layer))
        found = [
            two
            for group in operations.results(Scene(*packed, np.int32(background), np.int32(size)))
            for two in zip(*np.broadcast_arrays(*map(unpack, group[:2])), strict=True)
        ]
        expected = task_reference.results(*given)
        assert expected.keys() == {*operations.names}
        for name, (new_grid, new_layer) in zip(operations.names, found, strict=True):
            if not expected[name][0].size or max(expected[name][0].shape) > CANVAS:
                assert (new_grid < 0).all(), (name, number)
                continue
            assert (new_grid == padded(expected[name][0])).all(), (name, number)
            assert (new_layer == padded(expected[name][1])).all(), (name, number)
            if (new_layer >= 0).any() and (padded(layer) != new_layer).any():
                acted.add(name)
    assert {*operations.names} - acted <= {"submit", "look", "stamp", "erase all but the layer"}


def square(side, colour, on):
    return np.pad(np.full((side, side), colour), (12 - side) // 2, constant_values=on)


DOTS = [square(2, 1, on=0), square(4, 3, on=0)]


@pytest.mark.parametrize(
    ("demonstrations", "test", "backgrounds"),
    [
        ([[[8, 8, 8, 0]]], [[8, 0, 0, 0]], [8, 8]),
        ([[[8, 8, 1, 2]]], [[8, 8, 8, 2]], [0, 0]),
        ([[[8, 8, 8, 8, 0, 0]]], [[8, 0]], [0, 0]),
        (DOTS, square(10, 1, on=0), [0, 0, 0]),
        (DOTS, square(12, 1, on=0), [0, 0, 0]),
        ([square(10, 1, on=0), *DOTS], square(10, 4, on=0), [0, 0, 0, 0]),
        ([square(2, 1, on=8), square(4, 0, on=8)], square(10, 0, on=8), [8, 8, 8]),
        # Where it really differs from grid to grid, each has its own.
        (DOTS, square(2, 1, on=5), [0, 0, 5]),
        ([square(2, 2, on=1), square(2, 1, on=2)], square(2, 1, on=3), [1, 2, 3]),
    ],
)
def test_a_task_has_one_background_where_its_demonstrations_agree(
    demonstrations, test, backgrounds
):
    grids = [np.array(grid) for grid in (*demonstrations, test)]
    inputs = np.full((5, CANVAS, CANVAS), -1, np.int8)
    inputs[: len(grids)] = [*map(padded, grids)]
    found, layers = first_layers(inputs, len(demonstrations))
    assert found[: len(grids)].tolist() == backgrounds
    for grid, background, layer in zip(grids, backgrounds, layers, strict=False):
        assert (layer == padded(np.where(grid == background, -1, grid))).all()


@jax.jit
def first_layers(inputs, num_demonstrations):
    scenes = first_scenes(jax.vmap(images.pack)(inputs), num_demonstrations)
    return scenes.background, jax.vmap(images.unpack)(scenes.layer)
