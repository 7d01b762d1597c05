"""Fits lookup tables, for mappings that would take many rules: size to colour, or a stamp."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.rules import Lookup
from arcbase.envs.tasks.numpy_grids import COLOURS

# A table's keys are one of these, and one more feature, whose name has at most so many bits.
_FIRST_KEYS = {(): 7.5, ("colour",): 7.5, ("distance",): 6, ("offset",): 6, ("place",): 5.5}
_FIRST_KEYS |= {("offset by size",): 0}
_ANY_LENGTH = "outline", "place in box", "block", "nearest colour", "commonest colour"
_COLOURINGS = "colour", *map(str, COLOURS), "nearest colour", "background", "earlier colour"
_ENTRY_BITS, _MOST_ENTRIES, KEPT = 5, 60, 6
_CELLS = 32_000  # of the tables that are counted at a time, so that they stay in the cache


def fit_lookups(
    features: Features, bits: dict[str, float], target: np.ndarray, pair: np.ndarray
) -> dict[Lookup, float]:
    """The best few, with their bits. `pair` says which demonstration each cell is of."""
    wrong = features["colour"] != target
    offered = (n for n in features if n in _COLOURINGS or n.startswith(("tiled", "stretched")))
    colourings = ["colour", *(n for n in offered if (features[n] == target)[wrong].any())]
    # Cells in which the same colourings are right are of one kind, and there are few kinds.
    right = np.array([features[name] for name in colourings]) == target
    _, examples, kind = np.unique(2 ** np.arange(len(right)) @ right, True, True)
    gain_of_kind = np.float64(right[:, examples]) - right[0, examples]
    costs = {name: 0 if name.endswith(_ANY_LENGTH) else bits[name] for name in features}
    costs |= {name: 0 for first in _FIRST_KEYS for name in first if name in features}
    names = [name for name, cost in costs.items() if cost <= 7.5]
    codes = dict(zip(names, _ranks(np.array([features[x] for x in names], int)), strict=True))
    num_keys = {name: int(code.max()) + 1 for name, code in codes.items()}
    distinct = {np.int16(codes[x]).tobytes(): x for x in reversed(codes) if num_keys[x] > 1}

    def code_of(keys: tuple[str, ...]) -> np.ndarray:
        return codes[keys[-1]] + num_keys[keys[-1]] * codes[keys[0]] if keys[1:] else codes[keys[0]]

    def gains(code: np.ndarray, count: int) -> np.ndarray:
        """[colourings, keys]: the cells that are right, beyond those that are right already."""
        cells = np.bincount((kind * count + code).ravel(), minlength=len(examples) * count)
        return gain_of_kind @ cells.reshape(-1, count)

    wrong, found = np.flatnonzero(wrong), []
    for first in (keys for keys in _FIRST_KEYS if all(key in codes for key in keys)):
        lasts = (x for x in distinct.values() if x not in first and costs[x] <= _FIRST_KEYS[first])
        for batch in batched(((*first, last) for last in lasts), _CELLS // len(target) + 1):
            tables, code, starts = _needed_keys(batch, np.array([*map(code_of, batch)]), wrong)
            best = gains(code, starts[-1]).max(0)
            sizes, mended = (np.diff(x.cumsum()[starts - 1]).tolist() for x in (best > 0, best))
            for keys, size, gain in zip(tables, sizes, mended, strict=True):
                if 0 < size <= _MOST_ENTRIES:
                    own = sum(bits[key] for key in keys) + _ENTRY_BITS * size
                    found.append((own + 20 * (len(wrong) - gain) ** 0.5, own, keys))

    lookups = {}
    for _, own, keys in sorted(found, key=lambda item: item[0])[:KEPT]:
        code, entries = code_of(keys), []
        for value, colouring in enumerate(gains(code, code.max() + 1).argmax(0)):
            if colouring:
                cells = np.flatnonzero(code == value)
                entries.append(
                    (tuple(int(features[k][cells[0]]) for k in keys), colourings[colouring])
                )
                own += _ENTRY_BITS * (len(set(pair[cells])) == 1)  # No other pair confirms it.
        lookups[Lookup(keys, tuple(entries))] = own
    return lookups


def _needed_keys(tables: Sequence, codes: np.ndarray, wrong: np.ndarray) -> tuple:
    """Only the keys of wrong cells can gain. This numbers them from 1, through all the tables.

    Returns the tables with few enough keys, their cells' numbers, and each table's first number.
    """
    rows = np.flatnonzero((most := codes.max(1)) <= 4 * codes.shape[1])
    bounds = np.append(0, (most[rows] + 1).cumsum())
    places, needed = codes[rows] + bounds[:-1, None], np.zeros(bounds[-1], bool)
    needed[places[:, wrong]] = True
    counts = np.diff(np.append(0, needed.cumsum())[bounds])
    few = counts <= 2 * _MOST_ENTRIES
    needed &= few.repeat(np.diff(bounds))
    numbers = (needed.cumsum() * needed)[places[few]]
    return [tables[row] for row in rows[few]], numbers, np.append(1, counts[few]).cumsum()


def _ranks(rows: np.ndarray) -> np.ndarray:
    """Numbers each row's distinct values from 0. It is several times as fast as `np.unique`."""
    rows -= rows.min(1, keepdims=True)
    for index in np.flatnonzero(rows.max(1) >= 1024):
        rows[index] = np.unique(rows[index], return_inverse=True)[1]
    sizes = rows.max(1) + 1
    starts = (sizes.cumsum() - sizes)[:, None]
    rows += starts
    up_to = np.bincount(rows.ravel()).astype(bool).cumsum()
    return up_to[rows] - up_to[starts]
