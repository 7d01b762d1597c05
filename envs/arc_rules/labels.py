"""What a policy is told of a candidate's name: its length in bits, and three hashes of it.

A hash depends on the name alone, so weights keep their meaning when features come and go. Colours
and directions are left out of it: "first colour up" is as likely as "first colour left".
"""

import re
import zlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from arcbase.envs.arc_rules.features.conditions import Test
from arcbase.envs.arc_rules.features.rules import Lookup
from arcbase.envs.arc_rules.features.views import View

NUM_HASHES = 2**16
NUM_LABELS = 6  # the last fields of `Counts`
PER_BIT = 8  # Bits are stored as integers, in eighths.

_PARTICULAR = re.compile(r"\b(up|down|left|right|top|bottom|row|column|rising|falling)s?\b|-?\d+")


def of_view(view: View, bits: float) -> np.ndarray:
    size = (
        f"{view.height.measure} {view.width.measure} {view.background is None}"
        + " turned" * bool(view.turn)
    )
    return _labels([bits], [[_hash("view", part) for part in (view.crop, view.layer, size)]])


def of_colourings(
    colourings: Sequence[str | Lookup], bits: Sequence[float], unseen: Sequence[int]
) -> np.ndarray:
    def hashes(each: str | Lookup) -> tuple[int, ...]:
        if isinstance(each, str):
            return *_of_feature("paint", each), _hash("paint", each.rpartition(": ")[0] + ":")
        return *_of_feature("look up", each.keys[-1]), _hash("look up by", *each.keys[:-1])

    entries = [0 if isinstance(each, str) else len(each.entries) for each in colourings]
    return _labels(bits, [*map(hashes, colourings)], entries, unseen)


def of_conditions(tests: Sequence[Test], bits: Sequence[float]) -> np.ndarray:
    """A condition's opposite has the lowest bit of the last hash flipped."""
    return _labels(bits, [(*_of_feature("where", name), _of_test(*x)) for name, *x in tests])


def _labels(bits: Any, hashes: Any, entries: Any = 0, unseen: Any = 0) -> np.ndarray:
    """u16[NUM_LABELS, N]"""
    rows = np.multiply(bits, PER_BIT), entries, unseen, *np.transpose(hashes)
    return np.array(np.broadcast_arrays(*rows)).astype(np.uint16)


@cache
def _of_feature(use: str, name: str) -> tuple[int, int]:
    """With the kind of object that it is of, and without."""
    return _hash(use, name), _hash(use, "of any", name.rpartition(": ")[2])


@cache
def _of_test(test: str, value: int | str) -> int:
    return _hash(test, str(value), str(value in (0, "0")), str(value in (1, "1")))


@cache
def _hash(*words: str) -> int:
    return zlib.crc32(_PARTICULAR.sub("_", "|".join(words)).encode()) % NUM_HASHES
