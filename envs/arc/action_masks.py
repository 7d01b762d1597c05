"""Rules out actions that plainly do nothing. Nothing here sees the target."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from arcbase.envs.arc.operations import FILLS, FLOODS, REARRANGEMENTS, Op
from arcbase.envs.spaces import BoxSpace, GridSpace, PointSpace


def action_mask(space: GridSpace, grid: Array, has_clipboard: Array, edited: Array) -> Array:
    """The mask for `space`, from the grid (int8[H, W]) and whether it differs from the input."""
    operations = np.array(space.operations)
    cell = grid[:, :, None]
    live = cell >= 0
    area = live.sum()
    place = np.arange(space.canvas**2).reshape(space.canvas, space.canvas, 1)
    corner = jnp.where(live, place, 0).max()

    def among(*ids: int) -> np.ndarray:
        return np.isin(operations, ids)

    # The colour that an operation paints; for the others, a colour that no cell has.
    paints = np.select([among(*FILLS, *FLOODS), among(Op.CLEAR)], [operations % 10, 0], -2)
    usable = (~among(Op.PASTE) | has_clipboard) & (~among(Op.COPY_INPUT) | edited)
    ignores_selection = among(Op.COPY_INPUT, Op.SUBMIT)
    on_live_cells = usable & ~ignores_selection & ~among(Op.RESIZE)

    single = (
        (live & (cell != paints.astype(np.int8)) & (on_live_cells & ~among(*REARRANGEMENTS)))
        | ((place == 0) & ignores_selection & usable)
        | ((place != corner) & among(Op.RESIZE))
    )
    if isinstance(space, PointSpace):
        return single
    in_a_group = live & (area > 1) & on_live_cells
    if isinstance(space, BoxSpace):
        return jnp.stack([single, in_a_group & ~among(*FLOODS)])
    return single | (in_a_group & among(*REARRANGEMENTS))
