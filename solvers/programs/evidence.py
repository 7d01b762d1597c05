"""What the demonstrations say of every colouring and condition, with a bit for each cell."""

from collections.abc import Iterator, Sequence

import numpy as np

from arcbase.envs.tasks.numpy_grids import COLOURS, Grid
from arcbase.solvers.programs.features.cells import Features
from arcbase.solvers.programs.lookups import fit_lookups
from arcbase.solvers.programs.rules import TESTS, Condition, Lookup

_KINDS = {np.int8: "colour", np.uint16: "set"}
_NUMBERS = {0: 0.5, 1: 1.5, 2: 2.5, -1: 3, 3: 3.5, 4: 4, -2: 4.5, 5: 4.5, 6: 5, 7: 5, 8: 5, 9: 5}
ROLES = {"background": 0.5, "colour": 1.5, "rarest colour": 4, "commonest colour": 4}


class Evidence:
    """A set of cells is uint64[words]. Condition k + K is the opposite of condition k."""

    def __init__(
        self,
        each: Sequence[Features],
        bits: dict[str, float],
        outputs: Sequence[Grid],
        lookups: bool,
    ) -> None:
        features = {name: np.concatenate([own[name] for own in each], None) for name in bits}
        target = np.concatenate(outputs, None)
        pair = np.repeat(np.arange(len(outputs)), [output.size for output in outputs])
        self.pairs = _packed(pair == np.arange(len(outputs))[:, None])
        self.cells = np.bitwise_or.reduce(self.pairs)
        self.right_at_first = _packed(features["colour"] == target)

        colours = {name: x for name, x in features.items() if x.dtype == np.int8}
        tables = fit_lookups(features, bits, target, pair) if lookups else {}
        self.colourings: list[str | Lookup] = [*colours, *tables]
        self.colouring_bits = np.array([*map(bits.get, colours), *tables.values()])
        self.right = _packed(
            np.array([*colours.values(), *(t(features) for t in tables)]) == target
        )

        self._names, costs, holds = [], [], []
        for names, test, value, value_bits, found in _conditions(features):
            packed = _packed(found)
            varies = np.flatnonzero(packed.any(1) & (packed != self.cells).any(1))
            self._names += [(names[index], test, value) for index in varies]
            costs += [bits[names[index]] + value_bits for index in varies]
            holds.append(packed[varies])
        self.holds = np.concatenate([*holds, ~np.concatenate(holds) & self.cells])
        self.condition_bits = np.array([*costs, *np.add(costs, 0.5)], np.float32)

        # A search needs only the cheapest of the conditions that hold in the same cells.
        order = np.argsort(costs, kind="stable")
        own = self.holds[order]
        own = np.where(own[:, :1] & 1, own ^ self.cells, own)
        odd = np.random.default_rng(0).integers(2**63, size=own.shape[1], dtype=np.uint64) | 1
        first = order[np.sort(np.unique((own ^ own >> 32) @ odd, return_index=True)[1])]
        self.distinct = np.concatenate([first, first + len(costs)])
        self._by_word = np.ascontiguousarray(self.holds[first].T)

    def condition(self, index: int) -> Condition:
        opposite, place = divmod(index, len(self._names))
        return Condition(*self._names[place], holds=not opposite)

    def count_each(self, cells: np.ndarray) -> np.ndarray:
        """In how many of these cells each `distinct` condition holds."""
        words = np.flatnonzero(cells)
        found = np.bitwise_count(self._by_word[words] & cells[words, None]).sum(0, np.uint16)
        return np.concatenate([found, count(cells) - found], dtype=np.float32)


def count(cells: np.ndarray) -> np.ndarray:
    return np.bitwise_count(cells).sum(-1, np.int32)


def _packed(cells: np.ndarray) -> np.ndarray:
    words = np.zeros((*cells.shape[:-1], -(-cells.shape[-1] // 64) * 8), np.uint8)
    words[..., : -(-cells.shape[-1] // 8)] = np.packbits(cells, -1, bitorder="little")
    return words.view(np.uint64)


def _conditions(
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
