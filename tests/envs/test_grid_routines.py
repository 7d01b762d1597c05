"""The JAX routines agree with the NumPy ones, with which they share no code."""

import jax
import jax.numpy as jnp
import numpy as np
from reference import padded

from arcbase.envs.tasks import jax_grids, numpy_grids
from arcbase.envs.tasks.jax_grids import SYMMETRIES, inverse, oriented, size_of

GRID = np.array([[1, 0, 2, 2], [1, 3, 0, 2], [0, 1, 0, 0]], np.int8)
CANVAS = padded(GRID, 5).astype(np.int8)


def test_the_symmetries_keep_their_order_and_each_has_its_inverse():
    def there_and_back(symmetry):
        turned = oriented(jnp.asarray(CANVAS), *size_of(CANVAS), *symmetry)
        return turned, oriented(turned, *size_of(turned), *inverse(symmetry))

    turned, back = jax.jit(jax.vmap(there_and_back))(SYMMETRIES)
    named = [padded(turn(GRID), 5).tolist() for turn in numpy_grids.ORIENTATIONS.values()]
    # NumPy's list has the left turn before the right one.
    assert [named.index(grid) for grid in turned.tolist()] == [0, 1, 2, 3, 4, 6, 5, 7]
    assert (np.asarray(back) == CANVAS).all()


def test_cells_fall_onto_the_bottom_of_the_live_area_or_a_cell_that_stays():
    fallen = jax.jit(jax_grids.fallen)
    wanted = [[0, 0, 0, 0], [1, 3, 0, 2], [1, 1, 2, 2]]
    assert numpy_grids.fallen(GRID, 0, "down").tolist() == wanted
    assert np.array_equal(fallen(CANVAS, CANVAS > 0), padded(np.array(wanted), 5))
    column = np.array([[1, 0, 2, 3, 0]], np.int8).T.repeat(5, 1)
    assert fallen(column, column % 2 == 1)[:, 0].tolist() == [0, 1, 2, 0, 3]


def test_regions_join_by_their_sides():
    labels = jax.jit(jax_grids.spread)(np.arange(25).reshape(5, 5), CANVAS)
    assert np.asarray(labels)[CANVAS == 1].tolist() == [5, 5, 11]
    assert numpy_grids.label(GRID == 1)[GRID == 1].tolist() == [1, 1, 2]
    assert numpy_grids.label(GRID == 1, corners=True)[GRID == 1].tolist() == [1, 1, 1]
