"""Programs and their answers as arrays of a fixed size, for the vote.

A task's programs are among its parameters as compressed JSON, so the names of features, tests and
views are part of the checkpoint format.
"""

import zlib
from collections.abc import Sequence

import numpy as np
from pydantic import TypeAdapter

from arcbase.envs.arc_rules.features.rules import Program
from arcbase.envs.tasks.files import padded
from arcbase.envs.tasks.numpy_grids import Grid
from arcbase.solvers.programs.search import answers

STORED_BYTES, _CANDIDATES = 2**14, 4
_JSON = TypeAdapter(list[Program])


def packed(programs: list[Program]) -> np.ndarray:
    """As many as fit, from the first."""
    while len(data := zlib.compress(_JSON.dump_json(programs))) > STORED_BYTES:
        programs = programs[:-1]
    return np.frombuffer(data.ljust(STORED_BYTES, b"\0"), np.uint8)


def unpacked(stored: np.ndarray) -> list[Program]:
    """One task's programs, best first, from its `params["programs"]`."""
    return _JSON.validate_json(zlib.decompress(stored.tobytes())) if stored.any() else []


def program_candidates(
    programs: Sequence[Program], inputs: Sequence[Grid], canvas: int
) -> tuple[Grid, np.ndarray]:
    """For each input, the best K answers that fit the canvas, int8[B, K, H, W], and their bits.

    The input itself makes up their number.
    """
    grids, bits = [], []
    for given in inputs:
        fitting = [each for each in answers(programs, given) if max(each[0].shape) <= canvas]
        best = [*fitting, *[(given, 1000.0)] * _CANDIDATES][:_CANDIDATES]
        grids.append([padded(grid, canvas) for grid, _ in best])
        bits.append([own for _, own in best])
    return np.array(grids, np.int8), np.array(bits, np.float32)
