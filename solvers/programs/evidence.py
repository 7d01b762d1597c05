"""What the demonstrations say of every colouring and condition, with a bit for each cell."""

from collections.abc import Sequence

import numpy as np

from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.conditions import (
    cheapest_distinct,
    count,
    find_conditions,
    packed,
)
from arcbase.envs.arc_rules.features.lookups import fit_lookups
from arcbase.envs.arc_rules.features.rules import Condition, Lookup
from arcbase.envs.tasks.numpy_grids import Grid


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
        self.pairs = packed(pair == np.arange(len(outputs))[:, None])
        self.cells = np.bitwise_or.reduce(self.pairs)
        self.right_at_first = packed(features["colour"] == target)

        colours = {name: x for name, x in features.items() if x.dtype == np.int8}
        tables = fit_lookups(features, bits, target, pair) if lookups else {}
        self.colourings: list[str | Lookup] = [*colours, *tables]
        self.colouring_bits = np.array([*map(bits.get, colours), *tables.values()])
        self.right = packed(np.array([*colours.values(), *(t(features) for t in tables)]) == target)

        self._names, costs, holds = find_conditions(features, bits)
        self.holds = np.concatenate([holds, ~holds & self.cells])
        self.condition_bits = np.concatenate([costs, costs + 0.5], dtype=np.float32)
        first = cheapest_distinct(holds, costs, self.cells)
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
