"""Our spaces as Gymnasium's."""

from typing import Any

import numpy as np
from gymnasium import spaces

from arcbase.envs import spaces as ours


class GridActions(spaces.Dict):
    """ARC's actions. `sample` also takes `info["action_mask"]`, which ties cells to operations."""

    def sample(self, mask: Any = None, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if not isinstance(mask, np.ndarray):
            return super().sample(mask, *args, **kwargs)
        if not mask.any():
            return super().sample()
        random = self["operation"].np_random

        def one_of(allowed: np.ndarray) -> tuple[np.int64, ...]:
            places = np.argwhere(allowed)
            return tuple(places[random.integers(len(places))])

        if "row1" in self.spaces:
            single, corner = mask
            row, column, operation = one_of(single | corner)
            others = corner[..., operation] & corner[row, column, operation]
            others[row, column] = single[row, column, operation]
            corners = zip(ours.BoxSpace.coordinates, (row, column, *one_of(others)), strict=True)
            return {"operation": operation, **dict(corners)}
        row, column, operation = one_of(mask)
        if "row" in self.spaces:
            return {"operation": operation, "row": row, "column": column}
        selection = (mask[..., operation] & random.integers(2, size=mask.shape[:2])).astype(np.int8)
        selection[row, column] = 1  # An empty selection would mean nothing, or the whole grid.
        return {"operation": operation, "selection": selection}


def translate(space: Any) -> spaces.Space:
    match space:
        case ours.ArraySpace():
            return spaces.Box(space.minimum, space.maximum, space.shape, np.dtype(space.dtype).type)
        case ours.DictSpace():
            return spaces.Dict({name: translate(part) for name, part in space.parts})
        case ours.Discrete():
            return spaces.Discrete(space.size)
        case ours.Continuous():
            return spaces.Box(-1, 1, (space.size,), np.float32)
    parts: dict[str, spaces.Space] = {"operation": spaces.Discrete(len(space.operations))}
    if isinstance(space, ours.MaskSpace):
        return GridActions(parts | {"selection": spaces.MultiBinary([space.canvas] * 2)})
    return GridActions(parts | {name: spaces.Discrete(space.canvas) for name in space.coordinates})
