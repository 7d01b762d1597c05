"""The environment's parameters: the sheets of many problems, end to end, and their first steps."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from arcbase.envs.arc_rules import labels
from arcbase.envs.arc_rules.sheets import (
    MAX_COLOURINGS,
    MAX_CONDITIONS,
    MAX_VIEWS,
    Offer,
    Problem,
    Words,
)

CHUNK = 8  # words that are counted at a time


class Counts(NamedTuple):
    """What painting would do after a candidate. A view mends its right cells, and spoils the rest.

    A held-out demonstration counts as a test input.
    """

    mended: Any  # cells of the shown demonstrations
    spoiled: Any
    changed: Any  # For a view, those that are still wrong after its best colouring.
    pairs_helped: Any
    pairs_harmed: Any
    test_changed: Any  # cells of the test inputs
    tests_changed: Any
    alike: Any  # candidates that mend and spoil as many, itself included
    agreeing: Any  # those of them that do the same to the test inputs
    stops: Any  # 1 for the action that adds nothing to the program
    bits: Any  # This and the rest are its labels.
    entries: Any  # of a lookup table
    unseen: Any  # cells of the test inputs whose keys no shown demonstration has
    name: Any
    short_name: Any
    test: Any


class RuleTable(NamedTuple):
    """It has S sheets, and P problems with up to V views each."""

    words: Words
    places: Array  # i32[W]: 0, 1, 2, ... for as many words as any sheet has
    first_word: Array  # i32[S]
    num_words: Array  # i32[S]
    colouring_labels: Array  # u16[S, NUM_LABELS, MAX_COLOURINGS]
    condition_labels: Array  # u16[S, NUM_LABELS, MAX_CONDITIONS]
    num_demonstrations: Array  # i32[P]
    held_out: Array  # i32[P]
    sheet: Array  # i32[P, V]
    offered: Array  # bool[P, V, MAX_COLOURINGS]
    views: Array  # u16[P, V, Counts]

    @classmethod
    def of(cls, problems: Sequence[Problem], least_words: int) -> "RuleTable":
        """With `least_words`, its sizes are that times a power of 4, so that tables share them."""
        sheets = {id(offer.sheet): offer.sheet for each in problems for offer in each.offers}
        place = {key: index for index, key in enumerate(sheets)}
        sizes = [len(sheet.words.live) for sheet in sheets.values()]
        first = np.cumsum(sizes) - sizes
        room, count = least_words, max(len(sheets), MAX_VIEWS)
        while 0 < room < sum(sizes):
            room *= 4
        total = max(room, sum(sizes)) + CHUNK
        shapes = (), (), (4,), (4, MAX_COLOURINGS), (MAX_CONDITIONS,)
        words = Words(*(np.zeros((total, *shape), np.uint32) for shape in shapes))
        for start, sheet in zip(first, sheets.values(), strict=True):
            for whole, own in zip(words, sheet.words, strict=True):
                whole[start:][(*map(slice, own.shape),)] = own

        def of_sheets(name: str, size: int) -> Any:
            return _stacked(
                [getattr(x, name) for x in sheets.values()], count, labels.NUM_LABELS, size
            )

        def of_offers(each: Sequence, *shape: int) -> Any:
            return np.array([_stacked(own, MAX_VIEWS, *shape) for own in each])

        arrays: tuple = (
            words,
            np.arange(room or -(-max(sizes) // CHUNK) * CHUNK),
            _stacked(first, count),
            _stacked(sizes, count),
            of_sheets("colouring_labels", MAX_COLOURINGS),
            of_sheets("condition_labels", MAX_CONDITIONS),
            np.array([each.num_demonstrations for each in problems]),
            np.array([each.held_out for each in problems]),
            of_offers([[place[id(x.sheet)] for x in each.offers] for each in problems]),
            of_offers([[x.colourings for x in each.offers] for each in problems], MAX_COLOURINGS),
            of_offers([*map(_count_views, problems)], len(Counts._fields)),
        )
        return jax.device_put(cls(*arrays))


@jax.tree_util.register_pytree_node_class
class RuleParams:
    """A pytree of the `table`, which is made when it is first used.

    A run sets up environments that it may never play, and features are most of an answer's cost.
    """

    def __init__(self, make: Callable[[], Sequence[Problem]], least_words: int) -> None:
        self._make, self._least_words = make, least_words

    @cached_property
    def problems(self) -> Sequence[Problem]:
        return self._make()

    @cached_property
    def table(self) -> RuleTable:
        with jax.ensure_compile_time_eval():
            return RuleTable.of(self.problems, self._least_words)

    def tree_flatten(self) -> tuple[tuple[RuleTable], None]:
        return (self.table,), None

    @classmethod
    def tree_unflatten(cls, _: None, children: tuple[RuleTable]) -> "RuleParams":
        params = cls(list, 0)
        (params.table,) = children
        return params


def _stacked(rows: Any, *shape: int) -> np.ndarray:
    """Filled up with zeros."""
    result = np.zeros(shape, np.asarray(rows[0]).dtype)
    for index, row in enumerate(rows):
        place: tuple = index, *map(slice, np.shape(row))
        result[place] = row
    return result


def _count_views(problem: Problem) -> np.ndarray:
    rows, results = zip(*(_count_view(problem, offer) for offer in problem.offers), strict=True)
    found = []
    for row, result in zip(rows, results, strict=True):
        alike = [x for other, x in zip(rows, results, strict=True) if other[:2] == row[:2]]
        found.append(row._replace(alike=len(alike), agreeing=alike.count(result)))
    return np.array(found, np.uint16)


def _count_view(problem: Problem, offer: Offer) -> tuple[Counts, bytes]:
    """And what it makes of the test inputs."""
    live, pair, target, colours, _ = offer.sheet.words
    shown = (pair < problem.num_demonstrations) & (pair.astype(int) != problem.held_out)
    wrong = np.bitwise_or.reduce(colours[shown] ^ target[shown, :, None], 1) & live[shown, None]
    errors, cells = np.bitwise_count(wrong).sum(0), np.bitwise_count(live)
    harmed = len({*pair[shown][wrong[:, 0] > 0]})
    counts = Counts(
        cells[shown].sum() - errors[0],
        errors[0],
        errors.min(where=offer.colourings, initial=errors[0]),
        len({*pair[shown]}) - harmed,
        harmed,
        cells[~shown].sum(),
        len({*pair[~shown]}),
        1,
        1,
        0,
        *labels.of_view(offer.sheet.view, offer.bits)[:, 0],
    )
    return counts, colours[~shown, :, 0].tobytes()
