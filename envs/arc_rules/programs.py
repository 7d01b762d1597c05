"""From an episode's choices to a program that runs in NumPy, and to words that people read."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from arcbase.envs.arc_rules.features.rules import Condition, Lookup, Program, Rule
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.arc_rules.sheets import WORD, Problem, Sheet
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.numpy_grids import Grid

_VERBS = {  # for a condition's opposite, and for itself
    "is": ("is not {}", "is {}"),
    "is at least": ("is below {}", "is at least {}"),
    "has parity": ("is odd", "is even"),
    "has": ("lack {}", "include {}"),
}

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
    return [cells[start : start + h * w].reshape(h, w) for start, (h, w) in places]


def program_of(problem: Problem, steps: np.ndarray) -> Program:
    """From `State.program`, less the rules and conditions that change no grid of the task."""
    sheet, rules = problem.offers[steps[0, 1]].sheet, []
    for phase, choice in steps.tolist():
        if phase == Phase.COLOURING:
            rules.append([choice])
        elif phase == Phase.CONDITION:
            rules[-1].append(choice)
    result = _painted(sheet, rules)
    while True:
        same = (x for x in _shorter(rules) if np.array_equal(_painted(sheet, x), result))
        if (shorter := next(same, None)) is None:
            break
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


def _painted(sheet: Sheet, rules: Choices) -> np.ndarray:
    live, _, _, colours, holds = sheet.words
    result = colours[..., 0].T
    for colouring, *conditions in rules:
        where = live
        for choice in conditions:
            where = where & (~holds[:, choice // 2] if choice % 2 else holds[:, choice // 2])
        result = result ^ (result ^ colours[..., colouring].T) & where
    return result


def in_words(program: Program) -> list[str]:
    """A line for the view, unless it is the input as it is, and one for each rule."""
    lines = [*_view(program.view)]
    for colouring, conditions in program.stages[0]:
        where = f"where {' and '.join(map(_condition, conditions))}, " if conditions else ""
        lines.append(f"{where}paint {_colouring(colouring)}")
    return lines


def _view(view: View) -> Iterator[str]:
    def length(side: Length) -> str:
        if side.measure == "nothing":
            return str(side.constant)
        factor = f" × {side.factor:g}" if side.factor > 1 else f" / {1 / side.factor:g}"
        added = f" {'+-'[side.constant < 0]} {abs(side.constant)}"
        return side.measure + factor * (side.factor != 1) + added * (side.constant != 0)

    plain = View(view.background)
    if view.background != 0:
        own = "each grid's commonest colour" if view.background is None else _name(view.background)
        yield f"the background is {own}"
    if view.crop != plain.crop:
        yield f"take {view.crop if view.crop.startswith(('the ', 'a ')) else f'“{view.crop}”'}"
    if view[2:] != plain[2:]:
        yield f"make it {length(view.height)} by {length(view.width)}, as “{view.layer}”"


def _colouring(colouring: str | Lookup) -> str:
    if isinstance(colouring, str):
        return _name(colouring)
    entries = (f"{', '.join(map(str, key))} → {_name(x)}" for key, x in colouring.entries)
    return f"by {' and '.join(map(_name, colouring.keys))} ({'; '.join(entries)})"


def _condition(condition: Condition) -> str:
    feature, test, value, holds = condition
    measure, _, end = feature.partition(", rank from ")
    if end and (test, value) in (("is", 0), ("is at least", 1)):
        verb = _VERBS["is"][holds == (test == "is")]
        superlative = "largest" if end == "most" else "smallest"
        subject = _name(measure).removesuffix("'s area")
        return f"{subject} {verb.format(f'the {superlative}')}"
    other = _name(value) if isinstance(value, str) else value
    return f"{_name(feature)} {_VERBS[test][holds].format(other)}"


def _name(feature: str | int) -> str:
    if str(feature).isdigit():
        return NAMES[int(feature)]
    kind, _, own = str(feature).rpartition(": ")
    return f"the {kind}'s {own}" if kind else f"the {own}"
