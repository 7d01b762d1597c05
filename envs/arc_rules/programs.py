"""From an episode's choices to a program that runs in NumPy, and to words that people read.

replays.py reads the words back.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache

import numpy as np

from arcbase.envs.arc_rules.features.objects import KINDS, find_objects, form_of
from arcbase.envs.arc_rules.features.rules import Condition, Lookup, Program, Rule, feature_types
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.arc_rules.sheets import WORD, Problem, Sheet
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.numpy_grids import Grid

VERBS = {  # for a condition's opposite, and for itself
    "is at least": ("is below {}", "is at least {}"),
    "has parity": ("is odd", "is even"),
    "has": ("lack {}", "include {}"),
    "is": ("is not {}", "is {}"),
}
OWN_BACKGROUND = "each grid's commonest colour"
# A name is quoted if "the" cannot stand before it, or if it holds words of the grammar.
_QUOTED = re.compile(
    r"^(the|is|has|in|on|at|from|with|between|alike|same|upright|drawn|[\w-]+ed)\b"
    r"(?! (colours?|cells|outline)$)|\b(is|and|include|lack)\b|[,;.(]"
)
_TRUTH = re.compile(r"(?:(\w+): )?(?:is )?((?:in|on|at|a) [^,]*)")
_FORMS = "outline", "pattern"  # A feature whose name ends so is a hash of an object's picture.
_LARGEST_PICTURE = 100  # cells

type Choices = list[list[int]]  # for each rule, its colouring and then its conditions


class Phase(IntEnum):
    """What the next action picks."""

    VIEW, COLOURING, CONDITION, SUBMIT = range(4)


def grids_of(sheet: Sheet, colours: np.ndarray) -> list[Grid]:
    """Each pair's grid, from u32[W, 4]."""
    planes = np.ascontiguousarray(colours.T).view(np.uint8)
    bits = np.unpackbits(planes, -1, bitorder="little").view(np.int8)
    cells = np.array([1, 2, 4, 8], np.int8) @ bits
    starts = WORD * np.searchsorted(sheet.words.pair, np.arange(len(sheet.shapes)))
    places = zip(starts, sheet.shapes, strict=True)
    return sheet.restored([cells[start : start + h * w].reshape(h, w) for start, (h, w) in places])


def program_of(problem: Problem, steps: np.ndarray) -> Program:
    """From `State.program`, less the rules and conditions that change no grid of the task."""
    sheet, rules = problem.offers[steps[0, 1]].sheet, []
    for phase, choice in steps.tolist():
        if phase == Phase.COLOURING:
            rules.append([choice])
        elif phase == Phase.CONDITION:
            rules[-1].append(choice)
    result = (painted := _painter(sheet))(rules)
    while (shorter := next((x for x in _shorter(rules) if painted(x) == result), None)) is not None:
        rules = shorter

    def condition(choice: int) -> Condition:
        return Condition(*sheet.conditions[choice // 2])._replace(holds=choice % 2 == 0)

    named = (Rule(sheet.colourings[first], (*map(condition, rest),)) for first, *rest in rules)
    return Program(0.0, sheet.view, ((*named,),))


def _shorter(rules: Choices) -> Iterator[Choices]:
    for place, rule in enumerate(rules):
        yield rules[:place] + rules[place + 1 :]
        for index in range(1, len(rule)):
            yield [*rules[:place], rule[:index] + rule[index + 1 :], *rules[place + 1 :]]


def _painter(sheet: Sheet) -> Callable[[Choices], int]:
    """It gives the bits of the colours that some rules leave, as one integer, which is quickest."""
    live, _, _, colours, holds = sheet.words
    paint = cache(lambda index: int.from_bytes(colours[..., index].tobytes()))
    test = cache(lambda index: int.from_bytes(holds[:, index].repeat(4).tobytes()))
    everywhere = int.from_bytes(live.repeat(4).tobytes())

    def painted(rules: Choices) -> int:
        result = paint(0)
        for colouring, *conditions in rules:
            where = everywhere
            for choice in conditions:
                where &= ~test(choice // 2) if choice % 2 else test(choice // 2)
            result ^= (result ^ paint(colouring)) & where
        return result

    return painted


def in_words(
    program: Program, inputs: Sequence[Grid] = (), families: Iterable[str] = ()
) -> list[str]:
    """A line for each part of the view that is not the plain one, and one for each rule.

    Given the task's inputs, a lookup table's keys are written as colours and pictures.
    """
    view, lines = program.view, []
    for colouring, conditions in program.stages[0]:
        where = f"where {' and '.join(map(condition_words, conditions))}, " if conditions else ""
        if isinstance(colouring, Lookup):
            lines.append(f"{where}paint {_table(colouring, view, inputs, families)}")
        else:
            lines.append(f"{where}paint {feature_words(colouring)}")
    return [*_view(view), *lines]


def _view(view: View) -> Iterator[str]:
    def length(side: Length) -> str:
        if side.measure == "nothing":
            return str(side.constant)
        factor = f" × {side.factor:g}" if side.factor > 1 else f" / {1 / side.factor:g}"
        added = f" {'+-'[side.constant < 0]} {abs(side.constant)}"
        return side.measure + factor * (side.factor != 1) + added * (side.constant != 0)

    plain = View(view.background)
    if view.turn:
        yield f"turn it so that {view.turn}"
    if view.background != 0:
        own = OWN_BACKGROUND if view.background is None else NAMES[view.background]
        yield f"the background is {own}"
    if view.crop != plain.crop:
        yield f"take {view.crop if view.crop.startswith(('the ', 'a ')) else f'“{view.crop}”'}"
    if (view.height, view.width, view.layer) != (plain.height, plain.width, plain.layer):
        yield f"make it {length(view.height)} by {length(view.width)}, as “{view.layer}”"


def condition_words(condition: Condition) -> str:
    feature, test, value, holds = condition
    measure, _, end = feature.partition(", rank from ")
    if end in ("most", "least") and (test, value) in (("is", 0), ("is at least", 1)):
        verb = VERBS["is"][holds == (test == "is")]
        superlative = "largest" if end == "most" else "smallest"
        subject = feature_words(measure).removesuffix("'s area")
        return f"{subject} {verb.format(f'the {superlative}')}"
    if (truth := _TRUTH.fullmatch(feature)) and (test, value) == ("is", 0):
        return f"the {truth[1] or 'cell'} {VERBS['is'][not holds].format(truth[2])}"
    other = feature_words(value) if isinstance(value, str) else value
    return f"{feature_words(feature)} {VERBS[test][holds].format(other)}"


def feature_words(feature: str) -> str:
    if feature.isdigit():
        return NAMES[int(feature)]
    if feature.startswith("rarest of "):
        return f"the rarest of {feature_words(feature.removeprefix('rarest of '))}"
    kind, _, own = feature.rpartition(": ")
    if _QUOTED.search(own) or _QUOTED.search(kind):
        return f"“{feature}”"
    return f"the {kind}'s {own}" if kind else f"the {own}"


def _table(table: Lookup, view: View, inputs: Sequence[Grid], families: Iterable[str]) -> str:
    drawn = any(key.endswith(_FORMS) for key in table.keys)
    types = feature_types((*families,), view.is_plain) if inputs else {}
    seen = ((own[0], view.background_of(x)) for x in inputs if (own := view(x)))
    pictures = [x for each in seen for x in _pictures(*each)] if drawn else []

    def value_words(key: str, value: int) -> str:
        kind = types.get(key)
        if kind == np.int8:
            return NAMES[value]
        if kind == np.uint16:
            return "+".join(x for colour, x in enumerate(NAMES) if value >> colour & 1) or "none"
        alike = (x for x in pictures if key.endswith(_FORMS) and hash_of(key, x) == value)
        if (cells := next(alike, None)) is None:
            return str(value)
        marks = ".0123456789" if key.endswith("pattern") else ".#"
        return f"[{'/'.join(''.join(marks[cell] for cell in row) for row in cells)}]"

    entries = (
        f"{', '.join(map(value_words, table.keys, values))} → {feature_words(colouring)}"
        for values, colouring in table.entries
    )
    return f"by {' and '.join(map(feature_words, table.keys))} ({'; '.join(entries)})"


def hash_of(feature: str, picture: Grid) -> int:
    """A picture has 0 for no cell. In an outline a cell is 1, and in a pattern 1 + its colour."""
    return form_of(picture.tobytes(), picture.shape)[feature.endswith("turned outline")]


def _pictures(grid: Grid, background: int) -> Iterator[Grid]:
    """The outline and the pattern of each small object, and of the whole drawing."""
    drawn = (grid != background).astype(np.int8)
    found = (find_objects(grid, background, kind) for kind in KINDS)
    for objects in (find_objects(drawn, 0, "colour"), *found):
        for index, box in enumerate(objects.boxes):
            if (mask := objects.labels[box] == index).size <= _LARGEST_PICTURE:
                yield from (mask.astype(np.int8), drawn[box], mask * (grid[box] + 1))
