"""Fits lookup tables, for mappings that would take many rules: size to colour, or a stamp."""

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.rules import Lookup
from arcbase.envs.tasks.numpy_grids import COLOURS

# A table's keys are one of these, and one more feature.
_FIRST_KEYS = (), ("colour",), ("distance",), ("offset",), ("place",)
_COLOURINGS = "colour", *map(str, COLOURS), "nearest colour", "background", "earlier colour"
_MOST_KEY_BITS, _ENTRY_BITS, _MOST_ENTRIES, _KEPT = 7.5, 5, 60, 4


def fit_lookups(
    features: Features, bits: dict[str, float], target: np.ndarray, pair: np.ndarray
) -> dict[Lookup, float]:
    """The best few, with their bits. `pair` says which demonstration each cell is of."""
    colourings = [n for n in features if n in _COLOURINGS or n.startswith(("tiled", "stretched"))]
    choice, cell = np.nonzero(np.array([features[name] for name in colourings]) == target)
    codes = {
        name: np.unique(values, return_inverse=True)[1]
        for name, values in features.items()
        if bits[name] <= _MOST_KEY_BITS or name.endswith(("outline", "place in box", "block"))
    }
    distinct = {code.tobytes(): name for name, code in reversed(codes.items()) if code.any()}

    def gains(code: np.ndarray) -> np.ndarray:
        """[keys, colourings]: the cells that are right, beyond those that are right already."""
        size = (code.max() + 1) * len(colourings)
        right = np.bincount(code[cell] * len(colourings) + choice, minlength=size)
        by_key = right.reshape(-1, len(colourings))
        return by_key - by_key[:, :1]

    wrong, found = (features["colour"] != target).sum(), []
    for first in (keys for keys in _FIRST_KEYS if all(key in codes for key in keys)):
        for last in distinct.values():
            code = codes[last] + (codes[last].max() + 1) * codes[first[0]] if first else codes[last]
            if code.max() > 4 * len(code):
                continue
            best = gains(code).max(1)
            if 0 < (size := int(np.count_nonzero(best))) <= _MOST_ENTRIES:
                own = sum(bits[key] for key in (*first, last)) + _ENTRY_BITS * size
                found.append((own + 20 * (wrong - best.sum()) ** 0.5, own, (*first, last), code))

    lookups = {}
    for _, own, keys, code in sorted(found, key=lambda item: item[0])[:_KEPT]:
        entries = []
        for value, colouring in enumerate(gains(code).argmax(1)):
            if colouring:
                cells = np.flatnonzero(code == value)
                entries.append(
                    (tuple(int(features[k][cells[0]]) for k in keys), colourings[colouring])
                )
                own += _ENTRY_BITS * (len(set(pair[cells])) == 1)  # No other pair confirms it.
        lookups[Lookup(keys, tuple(entries))] = own
    return lookups
