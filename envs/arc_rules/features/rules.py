"""Rules, which say "where these conditions hold, paint with that feature", and programs of them."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from arcbase.envs.arc_rules.features import cells, moves, whole
from arcbase.envs.arc_rules.features.anchors import anchors
from arcbase.envs.arc_rules.features.blocks import blocks
from arcbase.envs.arc_rules.features.cells import Features
from arcbase.envs.arc_rules.features.grids import cached, rarest
from arcbase.envs.arc_rules.features.of_objects import of_objects
from arcbase.envs.arc_rules.features.own import own_family
from arcbase.envs.arc_rules.features.turns import turned_back
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.tasks.numpy_grids import COLOURS, Grid, tally

# Each family of features, with the bits that it takes to name it.
FAMILIES: dict[str, tuple[float, Callable[[Grid, int], Features]]] = {
    "position": (3, cells.position),
    "neighbours": (2, cells.neighbours),
    "distances": (2, cells.distances),
    "lines": (1.5, cells.lines),
    "regions": (1.5, partial(of_objects, kind="region")),
    "shapes": (2, partial(of_objects, kind="shape")),
    "objects": (2, partial(of_objects, kind="object")),
    "colours": (2.5, partial(of_objects, kind="colour")),
    "panels": (3, partial(of_objects, kind="panel")),
    "orientations": (2, whole.orientations),
    "symmetries": (3, whole.symmetries),
    "moves": (3, moves.moves),
    "copies": (3, moves.copies),
    "anchors": (2.5, anchors),
    "blocks": (3.5, blocks),
}
SAMPLE = np.kron(np.arange(1, 10).reshape(3, 3), np.pad(np.ones((3, 3)), 1)).astype(np.int8)
_OWN_BITS = 1.5  # of a family that a user adds
TESTS: dict[str, Callable[[np.ndarray, np.ndarray | int], np.ndarray]] = {
    "is": np.equal,
    "is at least": np.greater_equal,
    "has parity": lambda values, parity: values & 1 == parity,
    "has": lambda sets, colour: (sets >> colour) & 1 == 1,
}


class Condition(NamedTuple):
    feature: str
    test: str
    value: int | str  # a number, or another feature
    holds: bool = True

    def __call__(self, features: Features) -> np.ndarray:
        value = features[self.value] if isinstance(self.value, str) else self.value
        return TESTS[self.test](features[self.feature], value) == self.holds


class Lookup(NamedTuple):
    """A table from the values of a few features to the feature to paint with."""

    keys: tuple[str, ...]
    entries: tuple[tuple[tuple[int, ...], str], ...]

    def __call__(self, features: Features) -> Grid:
        result = features["colour"]
        for values, colouring in self.entries:
            found = [features[key] == x for key, x in zip(self.keys, values, strict=True)]
            result = np.where(np.all(found, 0), features[colouring], result)
        return result


class Rule(NamedTuple):
    colouring: str | Lookup
    conditions: tuple[Condition, ...]

    def names(self) -> list:
        """Of the features that it reads, among a few numbers."""
        own = self.colouring
        paints = [own] if isinstance(own, str) else [*own.keys, *(x for _, x in own.entries)]
        return paints + [x for each in self.conditions for x in (each.feature, each.value)]


class Program(NamedTuple):
    """Later rules paint over earlier ones. Each stage reads the grid that the last one made."""

    bits: float  # its description length, and that of its mistakes on the demonstrations
    view: View
    stages: tuple[tuple[Rule, ...], ...]

    def __call__(self, grid: Grid, families: Iterable[str] = FAMILIES) -> Grid | None:
        if (viewed := self.view(grid)) is None:
            return None
        result, given = viewed
        for rules in self.stages:
            named = {name for rule in rules for name in rule.names()}
            needed = [x for x in families if x not in FAMILIES or named & _names_in(x)]
            features, _ = describe(result, self.view.background_of(grid), given, needed)
            given, result = given | {"earlier colour": result}, painted(rules, features)
        return turned_back(result, self.view.orientation_of(grid))


def painted(rules: Iterable[Rule], features: Features) -> Grid:
    result = features["colour"]
    for colouring, conditions in rules:
        colours = features[colouring] if isinstance(colouring, str) else colouring(features)
        result = np.where(np.all([each(features) for each in conditions], 0), colours, result)
    return result


def describe(
    grid: Grid, background: int, given: Features, families: Iterable[str]
) -> tuple[Features, dict[str, float]]:
    """Every feature at the grid's shape, and the bits that it takes to name each."""
    features = {"colour": grid} | {f"{c}": np.full_like(grid, c) for c in COLOURS}
    bits = dict.fromkeys(features, 4.0) | {"colour": 1.0}
    each = [_of_family(grid, background, name) for name in families]
    for own, own_bits in *each, _family(3, given, grid, background):
        features |= own
        bits |= own_bits
    return features, bits


@cache
def feature_types(families: tuple[str, ...], plain: bool) -> dict[str, np.dtype]:
    """By name. A view that is not `plain` adds its layers."""
    view: Any = View(0) if plain else View(0, height=Length("height", 1, 1))
    viewed, given = view(SAMPLE)
    features = describe(SAMPLE, 0, {}, families)[0] | describe(viewed, 0, given, ())[0]
    return {name: values.dtype for name, values in features.items()}


@partial(cached, size=1024)
def _of_family(grid: Grid, background: int, name: str) -> tuple[Features, dict[str, float]]:
    bits, family = FAMILIES.get(name) or (_OWN_BITS, own_family(name))
    return _family(bits, family(grid, background), grid, background)


@cache
def _names_in(family: str) -> set[str]:
    return {*_of_family(SAMPLE, 0, family)[0]}


def _family(
    family_bits: float, found: Features, grid: Grid, background: int
) -> tuple[Features, dict[str, float]]:
    """A set of colours also gives a colour: its member that is rarest in the grid."""
    features, bits = {}, {}
    for place, (name, values) in enumerate(found.items()):
        if np.shape(values) != grid.shape:
            values = np.full(grid.shape, values)
        features[name], bits[name] = values, family_bits + math.log2(2 + place)
        if values.dtype == np.uint16:
            features[f"rarest of {name}"] = _rarest_of_each_set(grid, background)[values]
            bits[f"rarest of {name}"] = bits[name]
    return features, bits


@cached
def _rarest_of_each_set(grid: Grid, background: int) -> Grid:
    members = np.arange(1024)[:, None] >> COLOURS & 1
    return rarest(members * (1 + tally(grid)), background)
