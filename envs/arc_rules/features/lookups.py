"""Fits lookup tables, for mappings that would take many rules: size to colour, or a stamp."""

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.rules import Lookup
from arcbase.envs.tasks.numpy_grids import COLOURS

# A table's keys are one of these, and one more feature.
_FIRST_KEYS = (), ("colour",), ("distance",), ("offset",), ("place",)
_COLOURINGS = "colour", *map(str, COLOURS), "nearest colour", "background", "earlier colour"
_MOST_KEY_BITS, _ENTRY_BITS, _MOST_ENTRIES, KEPT = 7.5, 5, 60, 4


def fit_lookups(
    features: Features, bits: dict[str, float], target: np.ndarray, pair: np.ndarray
) -> dict[Lookup, float]:
    """The best few, with their bits. `pair` says which demonstration each cell is of."""
    wrong = features["colour"] != target
    offered = (n for n in features if n in _COLOURINGS or n.startswith(("tiled", "stretched")))
    colourings = ["colour", *(n for n in offered if (features[n] == target)[wrong].any())]
    choice, cell = np.nonzero(np.array([features[name] for name in colourings]) == target)
    codes = {
        name: _ranks(values)
        for name, values in features.items()
        if bits[name] <= _MOST_KEY_BITS or name.endswith(("outline", "place in box", "block"))
    }
    num_keys = {name: int(code.max()) + 1 for name, code in codes.items()}
    distinct = {codes[name].tobytes(): name for name in reversed(codes) if num_keys[name] > 1}

    def gains(code: np.ndarray, count: int) -> np.ndarray:
        """[colourings, keys]: the cells that are right, beyond those that are right already."""
        right = np.bincount(choice * count + code[cell], minlength=len(colourings) * count)
        return right.reshape(-1, count) - right[:count]

    num_wrong, found = wrong.sum(), []
    for first in (keys for keys in _FIRST_KEYS if all(key in codes for key in keys)):
        for last in distinct.values():
            code = codes[last] + num_keys[last] * codes[first[0]] if first else codes[last]
            if (most := int(code.max())) > 4 * len(code):
                continue
            best = gains(code, most + 1).max(0)
            if 0 < (size := int(np.count_nonzero(best))) <= _MOST_ENTRIES:
                own = sum(bits[key] for key in (*first, last)) + _ENTRY_BITS * size
                left = int(num_wrong - best.sum())
                found.append((own + 20 * left**0.5, own, (*first, last), code))

    lookups = {}
    for _, own, keys, code in sorted(found, key=lambda item: item[0])[:KEPT]:
        entries = []
        for value, colouring in enumerate(gains(code, code.max() + 1).argmax(0)):
            if colouring:
                cells = np.flatnonzero(code == value)
                entries.append(
                    (tuple(int(features[k][cells[0]]) for k in keys), colourings[colouring])
                )
                own += _ENTRY_BITS * (len(set(pair[cells])) == 1)  # No other pair confirms it.
        lookups[Lookup(keys, tuple(entries))] = own
    return lookups


def _ranks(values: np.ndarray) -> np.ndarray:
    """Numbers the distinct values from 0, in order. It is several times as fast as `np.unique`."""
    ordered = np.sort(values.astype(np.int64))
    return np.searchsorted(ordered[np.append(True, ordered[1:] != ordered[:-1])], values)
