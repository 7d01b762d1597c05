"""A user's own feature: `function(grid, background)`, which gives a value for each cell."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.errors import InputError
from arcbase.envs.tasks.numpy_grids import Grid

_LIMITS = {np.int8: 10, np.uint16: 2**10}  # of a colour, and of a set of colours


def own_family(name: str) -> Callable[[Grid, int], Features]:
    """The function of that name. It may also give a dict of features."""
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The feature {name} cannot be imported: {error}.") from None
    if not callable(function):
        raise InputError(f"The feature {name} is not a function of a grid and its background.")
    return partial(_checked, name, function)


def _checked(name: str, function: Callable, grid: Grid, background: int) -> Features:
    found = function(grid.copy(), background)
    parts = found.items() if isinstance(found, dict) else [("", found)]
    features = {f"{name} {part}".strip(): np.asarray(values) for part, values in parts}
    for own, values in features.items():
        if values.dtype.kind not in "biu" or values.shape not in (grid.shape, ()):
            raise InputError(
                f"The feature {own} gave {values.dtype}{list(values.shape)} for a grid of "
                f"{list(grid.shape)}. It must give an integer or a truth for each cell."
            )
        if (limit := _LIMITS.get(values.dtype.type)) and not np.isin(values, range(limit)).all():
            raise InputError(
                f"The feature {own} is {values.dtype}, which stands for colours, but is not "
                f"between 0 and {limit - 1}. If it is a number, end it with .astype(int)."
            )
    return features
