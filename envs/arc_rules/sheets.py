"""Once for each task, in NumPy: its views, and their colourings and conditions as bit sets.

A sheet is one view of all of a task's inputs. A problem is the task with one demonstration held
out, or none. Problems share their sheets, but each is offered only the views and lookup tables that
were fitted on the demonstrations that it shows.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arcbase.envs.arc_rules import labels
from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.conditions import (
    Test,
    cheapest_distinct,
    find_conditions,
    packed,
)
from arcbase.envs.arc_rules.features.lookups import KEPT, fit_lookups
from arcbase.envs.arc_rules.features.rules import FAMILIES, Lookup, describe
from arcbase.envs.arc_rules.features.turns import likely_turn, turned, turned_back
from arcbase.envs.arc_rules.features.views import View, likely_backgrounds, likely_views
from arcbase.envs.tasks.files import Task, grid_key
from arcbase.envs.tasks.numpy_grids import Grid

WORD = 32  # cells
MAX_VIEWS, MAX_COLOURINGS, MAX_CONDITIONS = 8, 320, 3072  # Past these, the costliest are left out.
NONE = -1  # in place of an index

_NO_COLOUR = 15  # the target where there is none, or where the view has the wrong size


class Vocabulary(NamedTuple):
    families: tuple[str, ...] = tuple(FAMILIES)
    views: int = 3  # that rules may repaint
    lookups: bool = True


class Words(NamedTuple):
    """A bit for each cell, with each grid starting on a new word. A colour is 4 planes of bits."""

    live: np.ndarray  # u32[W], all the cells
    pair: np.ndarray  # u32[W], which of the task's pairs the word is of
    target: np.ndarray  # u32[W, 4], the demonstrations' outputs
    colours: np.ndarray  # u32[W, 4, colourings]. The first colouring is the view itself.
    holds: np.ndarray  # u32[W, conditions]. The first condition always holds.


class Sheet(NamedTuple):
    view: View
    shapes: list[tuple[int, ...]]  # of each pair's grid
    words: Words
    colourings: list[str | Lookup]
    conditions: list[Test]
    colouring_labels: np.ndarray  # u16[NUM_LABELS, colourings]
    condition_labels: np.ndarray  # u16[NUM_LABELS, conditions]
    orientations: list[int]  # that the view gives each input

    def restored(self, grids: Sequence[Grid]) -> list[Grid]:
        """Each pair's grid, turned back to face the way of its input."""
        return [*map(turned_back, grids, self.orientations)]


class Offer(NamedTuple):
    """A view, as one problem has it."""

    sheet: Sheet
    bits: float
    colourings: np.ndarray  # bool[colourings], those that it may use


class Problem(NamedTuple):
    num_demonstrations: int
    held_out: int
    offers: list[Offer]


def problems_of(task: Task, vocabulary: Vocabulary, num_held_out: int) -> list[Problem]:
    """One for each of the last so many demonstrations; with 0, one that shows them all."""
    inputs = [pair.input for pair in task.demonstrations + task.tests]
    outputs: dict[int, Any] = dict(enumerate(pair.output for pair in task.demonstrations))
    held_out = [*outputs][::-1][:num_held_out] or [NONE]
    shown = {h: {i: output for i, output in outputs.items() if i != h} for h in held_out}
    chosen = {h: _choose_views(inputs, shown[h], vocabulary) for h in held_out}
    sheets = {}
    for view in dict.fromkeys(itertools.chain(*chosen.values())):
        needing = {h: shown[h] for h in held_out if view in chosen[h] and chosen[h][view][1]}
        sheets[view] = _sheet(view, inputs, outputs, needing, vocabulary, num_held_out or 1)

    def offer(view: View, bits: float, held_out: int) -> Offer:
        sheet, allowed = sheets[view]
        return Offer(sheet, bits, allowed.get(held_out, np.zeros(len(sheet.colourings), bool)))

    return [
        Problem(len(outputs), h, [offer(view, bits, h) for view, (bits, _) in chosen[h].items()])
        for h in held_out
    ]


def _choose_views(
    inputs: Sequence[Grid], shown: dict[int, Grid], vocabulary: Vocabulary
) -> dict[View, tuple[float, bool]]:
    """Each with its bits, and whether it needs rules. Those cost most, so there are few of them."""
    pairs = [(inputs[i], output) for i, output in shown.items()]
    backgrounds = likely_backgrounds(inputs)
    each = [likely_views(pairs, b) for b in backgrounds]
    turn, gain = likely_turn(pairs, View(backgrounds[0]).background_of)
    if turn:
        more = max(0, 8 - 8 * gain)
        turning = likely_views(pairs, backgrounds[0], turn=turn)
        each.append([{view: bits + more for view, bits in own.items()} for own in turning[:2]])
    groups = [*filter(None, itertools.chain(*itertools.zip_longest(*each)))][:MAX_VIEWS]
    fitting: list = []
    others: list = []
    for alike in groups:
        first = next(iter(alike))
        fits = all(
            np.array_equal(first.layers_of(x)[first.layer], turned(y, first.orientation_of(x)))  # type: ignore[index]
            for x, y in pairs
        )
        (fitting if fits else others).append(_distinct(alike, inputs))

    def best(groups: list[list[tuple[View, float]]], count: int) -> list[tuple[View, float]]:
        return [*filter(None, itertools.chain(*itertools.zip_longest(*groups)))][:count]

    repainted = best(others, 1 if any(fitting) else vocabulary.views)
    views = {view: (bits, False) for view, bits in best(fitting, MAX_VIEWS - len(repainted))}
    views |= {view: (bits, True) for view, bits in repainted}
    return views or {View(None): (0.0, False)}


def _distinct(alike: dict[View, float], inputs: Sequence[Grid]) -> list[tuple[View, float]]:
    """Views that agree on the demonstrations count as one if they agree on the other inputs too."""
    found: dict[tuple, tuple[View, float]] = {}
    compared = inputs if len(alike) > 1 else ()
    for view, bits in alike.items():
        own: list = [view.crop_of(x) for x in compared]
        if all(crop is not None for crop in own):
            first, before = found.get(key := tuple(map(grid_key, own)), (view, np.inf))
            found[key] = first, -np.logaddexp2(-before, -bits)
    return [each for each in found.values() if all(each[0].layers_of(x) for x in inputs)]


def _sheet(
    view: View,
    inputs: Sequence[Grid],
    outputs: dict[int, Grid],
    needing: dict[int, dict[int, Grid]],
    vocabulary: Vocabulary,
    num_problems: int,
) -> tuple[Sheet, dict[int, np.ndarray]]:
    """And the colourings of each problem in `needing`, which says what outputs that one shows."""
    each, bits = [], {"colour": 1.0}
    for grid in inputs:
        own = {"colour": view.layers_of(grid)[view.layer]}  # type: ignore[index]
        if needing:
            viewed, given = view(grid)  # type: ignore[misc]
            own, bits = describe(viewed, view.background_of(grid), given, vocabulary.families)
        each.append(own)
    shapes = [own["colour"].shape for own in each]

    # A grid's last word is filled up with copies of its last cell, which tell no features apart.
    sizes = np.prod(shapes, 1)
    pair = np.repeat(np.arange(len(sizes)), -(-sizes // WORD) * WORD)
    place = np.arange(len(pair)) - np.searchsorted(pair, pair)
    live = place < sizes[pair]
    cells = (sizes.cumsum() - sizes)[pair] + place.clip(max=sizes[pair] - 1)
    features = {name: np.concatenate([own[name] for own in each], None)[cells] for name in bits}
    target = np.full(len(pair), _NO_COLOUR, np.int8)
    orientations = [*map(view.orientation_of, inputs)]
    for index, output in outputs.items():
        if (output := turned(output, orientations[index])).shape == shapes[index]:
            target[live & (pair == index)] = output.ravel()

    # The room for each problem's tables is fixed, so that no other's affects what it is offered.
    plain = _plain_colourings(features, bits)[: MAX_COLOURINGS - KEPT * num_problems]
    rows: list[tuple] = [(name, bits[name], 0, None) for name in plain]
    for held_out, shown in needing.items() if vocabulary.lookups else ():
        known = live & np.isin(pair, [*shown])
        seen = {name: values[known] for name, values in features.items()}
        for table, cost in fit_lookups(seen, bits, target[known], pair[known]).items():
            keys: Any = sum(features[key].astype(int) << 32 * i for i, key in enumerate(table.keys))
            rows.append(
                (table, cost, np.isin(keys[live], keys[known], invert=True).sum(), held_out)
            )
    colourings, costs, unseen, owners = map(list, zip(*rows, strict=True))
    colours = np.array([features[x] if isinstance(x, str) else x(features) for x in colourings])

    tests, test_costs, holds = _conditions(features, bits) if needing else ([], [], [])
    always = _words(np.ones(len(pair), bool))
    words = Words(
        live=_words(live),
        pair=pair[::WORD].astype(np.uint32),
        target=_planes(target).T,
        colours=_planes(colours).transpose(2, 0, 1),
        holds=np.vstack([always, *holds]).T,
    )
    tests, test_costs = [("", "", 0), *tests], [0, *test_costs]
    named = labels.of_colourings(colourings, costs, unseen), labels.of_conditions(tests, test_costs)
    allowed = {h: np.array([owner in (None, h) for owner in owners]) for h in needing}
    return Sheet(view, shapes, words, colourings, tests, *named, orientations), allowed


def _plain_colourings(features: Features, bits: dict[str, float]) -> list:
    """The cheapest of those that agree on every cell. The cheapest of all is `colour`."""
    names = sorted((n for n, x in features.items() if x.dtype == np.int8), key=bits.__getitem__)
    distinct: dict[bytes, str] = {}
    for name in names:
        distinct.setdefault(features[name].tobytes(), name)
    return [*distinct.values()]


def _conditions(features: Features, bits: dict[str, float]) -> tuple[list, list, list]:
    tests, costs, holds = find_conditions(features, bits)
    size = len(features["colour"])
    kept = cheapest_distinct(holds, costs, packed(np.ones(size, bool)))[: MAX_CONDITIONS - 1]
    words = holds[kept].view(np.uint32)[:, : size // WORD]

    def named(index: int) -> Test:
        """A constant colour is the feature of that name, so that it can be told from a number."""
        name, test, value = tests[index]
        return name, test, str(value) if features[name].dtype in (np.int8, np.uint16) else value

    return [*map(named, kept)], costs[kept].tolist(), [words]


def _words(cells: np.ndarray) -> np.ndarray:
    return np.packbits(cells, -1, bitorder="little").view(np.uint32)


def _planes(colours: np.ndarray) -> np.ndarray:
    """From int8[..., cells] to u32[4, ..., words]."""
    return np.array([_words(colours >> plane & 1) for plane in range(4)])
