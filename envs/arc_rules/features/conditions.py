"""Every test of every feature, as a set of cells with a bit for each."""

from collections.abc import Iterator

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.rules import TESTS
from arcbase.envs.tasks.numpy_grids import COLOURS

type Test = tuple[str, str, int | str]  # the first fields of a `Condition`

_KINDS = {np.int8: "colour", np.uint16: "set"}
_NUMBERS = {0: 0.5, 1: 1.5, 2: 2.5, -1: 3, 3: 3.5, 4: 4, -2: 4.5, 5: 4.5, 6: 5, 7: 5, 8: 5, 9: 5}
ROLES = {"background": 0.5, "colour": 1.5, "rarest colour": 4, "commonest colour": 4}


def find_conditions(
    features: Features, bits: dict[str, float]
) -> tuple[list[Test], np.ndarray, np.ndarray]:
    """Those that hold in some cells and not in all, their bits, and where: uint64[N, words]."""
    cells = packed(np.ones(len(features["colour"]), bool))
    tests, costs, holds = [], [], []
    for names, test, value, value_bits, found in _tested(features):
        own = packed(found)
        varies = np.flatnonzero(own.any(1) & (own != cells).any(1)).tolist()
        tests += [(names[index], test, value) for index in varies]
        costs += [bits[names[index]] + value_bits for index in varies]
        holds.append(own[varies])
    return tests, np.array(costs), np.concatenate(holds)


def cheapest_distinct(holds: np.ndarray, costs: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The index of the cheapest condition for each way to split the cells, the cheapest first."""
    order = np.argsort(costs, kind="stable")
    own = holds[order]
    own = np.where(own[:, :1] & 1, own ^ cells, own)
    odd = np.random.default_rng(0).integers(2**63, size=own.shape[1], dtype=np.uint64) | 1
    return order[np.sort(np.unique((own ^ own >> 32) @ odd, return_index=True)[1])]


def count(cells: np.ndarray) -> np.ndarray:
    return np.bitwise_count(cells).sum(-1, np.int32)


def packed(cells: np.ndarray) -> np.ndarray:
    """From bool[..., cells] to uint64[..., words]."""
    words = np.zeros((*cells.shape[:-1], -(-cells.shape[-1] // 64) * 8), np.uint8)
    words[..., : -(-cells.shape[-1] // 8)] = np.packbits(cells, -1, bitorder="little")
    return words.view(np.uint64)


def _tested(
    features: Features,
) -> Iterator[tuple[list[str], str, int | str, float, np.ndarray]]:
    """Each test of all the features of one kind, with the bits of its value."""
    roles = ROLES | dict.fromkeys(COLOURS.tolist(), 3.0)
    tests: dict[str, list[tuple]] = {
        "colour": [("is", *role) for role in roles.items()],
        "set": [("has", *role) for role in roles.items()],
        "number": [
            *((test, *number) for test in ("is", "is at least") for number in _NUMBERS.items()),
            *(("is at least", number, 6) for number in (10, 12, 16, 20, 30)),
            ("has parity", 0, 2),
        ],
    }
    kinds: dict[str, list[str]] = {kind: [] for kind in tests}
    for name, values in features.items():
        kinds[_KINDS.get(values.dtype.type, "number")].append(name)
    for kind, names in kinds.items():
        stack = np.array([features[name] for name in names], np.int32 if kind == "number" else None)
        for test, value, bits in tests[kind]:
            other = features[value] if isinstance(value, str) else value
            yield names, test, value, bits, TESTS[test](stack, other)
