"""Reads a list of rules from its words, and runs it in NumPy a line at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from arcbase.envs.arc_rules.features.crops import crops
from arcbase.envs.arc_rules.features.rules import (
    SAMPLE,
    Condition,
    Lookup,
    Program,
    Rule,
    feature_types,
)
from arcbase.envs.arc_rules.features.turns import turns
from arcbase.envs.arc_rules.features.views import Length, View
from arcbase.envs.arc_rules.programs import (
    OWN_BACKGROUND,
    VERBS,
    Phase,
    condition_words,
    feature_words,
    hash_of,
    in_words,
)
from arcbase.envs.errors import InputError, near_matches
from arcbase.envs.tasks.drawing import NAMES
from arcbase.envs.tasks.files import MAX_SIDE, Pair, Task, grid_key, padded
from arcbase.envs.tasks.numpy_grids import Grid
from arcbase.envs.tasks.program_replays import ProgramReplay

_RULES = "where", "paint"  # Their lines start so.
_RULE = r"(?:where (.+?), )?paint (.+)"
_NUMBER = r"-?\d{1,12}"
_UNQUOTED = "(?![^“]*”)"
_AND = f" and {_UNQUOTED}"
_LENGTH = r"(.+?)(?: ([×/]) ([1-9]\d?))?(?: ([+-]) (\d\d?))?"
GRAMMAR = f"""\
A program is a list of rules, one on each line. Every rule reads the same grid, and later rules \
paint over earlier ones. The lines of a view may come first, to change that grid. A line `then` \
starts again from the result so far. A line is one of these:
paint COLOUR
where CONDITION and CONDITION, paint COLOUR
paint by FEATURE (VALUE → COLOUR; VALUE → COLOUR)
turn it so that TURN
the background is black, or another plain colour, or {OWN_BACKGROUND}
take CROP
make it height × 2 by 3, as “LAYER”
A CONDITION is a COLOUR or a NUMBER and then `is X` or `is not X`; a NUMBER and then `is at least \
2`, `is below 2`, `is even` or `is odd`; or a SET and then `include COLOUR` or `lack COLOUR`."""
EXAMPLE = ("where the colour is blue, paint red",)
LINES_ARE_ACTIONS = False  # A line takes several, and the program leaves out those without effect.


def vocabulary(settings: Any) -> dict[str, list[str]]:
    """The words that `GRAMMAR` leaves open. After a crop or a resize, a layer is a colour too."""
    families = settings.vocabulary().families
    plain, others = feature_types(families, True), feature_types(families, False)
    found: dict[str, list[str]] = {"colours": [], "numbers": [], "sets": []}
    for name, dtype in plain.items():
        kind = {np.int8: "colours", np.uint16: "sets"}.get(dtype.type, "numbers")
        found[kind].append(feature_words(name))
    return found | {
        "turns": [*filter(None, turns(SAMPLE, 0))],
        "crops": [*crops(SAMPLE, 0)],
        "layers": [x for x, dtype in others.items() if x not in plain and dtype == np.int8],
    }


def replay_of(task: Task, lines: Sequence[str], families: Sequence[str]) -> ProgramReplay:
    """A rule's layer has the cells that it changed."""
    inputs = [pair.input for pair in task.demonstrations + task.tests]
    steps = [inputs, *_run(inputs, lines, families)]
    grids = np.array([[padded(grid, MAX_SIDE) for grid in step] for step in steps]).swapaxes(0, 1)
    paints = np.array([False, *(line.startswith(_RULES) for line in lines)])
    changed = (grids != np.roll(grids, 1, 1)) & paints[:, None, None]
    replay = ProgramReplay.of(task, lines, grids, np.where(changed, grids, -1), "features")
    return replace(replay, layer_is="changes")


def decision(env: Any, state: Any, _: Any, outcome: Any) -> tuple[Callable, int] | None:
    """The words for each action in this state, and the one that the episode of `outcome` took."""
    phase, choices = int(state.situation[0]), state.candidates.choices.tolist()
    if phase == Phase.SUBMIT:
        return None
    offers, inputs = env.params.problems[0].offers, [pair.input for pair in env.pairs_of(0)]
    sheet = offers[int(state.view)].sheet

    def words(action: int) -> str:
        choice = choices[action]
        if phase == Phase.VIEW:
            view = in_words(Program(0, offers[choice].sheet.view, ((),)))
            return "; ".join(view) or "take the grid as it is"
        if action == 0:
            return "end the list" if phase == Phase.COLOURING else "add no further condition"
        if phase == Phase.COLOURING:
            rule = Rule(sheet.colourings[choice], ())
            return in_words(Program(0, sheet.view, ((rule,),)), inputs, env.families)[-1]
        condition = Condition(*sheet.conditions[choice // 2])._replace(holds=choice % 2 == 0)
        return f"where {condition_words(condition)}"

    # The outcome has no choice for a step that stops, which is action 0.
    first, choice = int(phase != Phase.VIEW), outcome["program"][int(state.steps), 1]
    if choice >= 0 and choice not in choices[first:]:  # A wrapper has changed an action.
        return None
    return words, 0 if choice < 0 else choices.index(choice, first)


def steps_of(program: Sequence[str], taken: Sequence[str]) -> list[tuple[int | None, bool]]:
    """For each action taken, its line of the program, and whether the program keeps it.

    A rule that was left out goes with the next line. Of two equal rules, the later is kept.
    """
    views, line = sum(not x.startswith(_RULES) for x in program), len(program)
    starts = [t for t, words in enumerate(taken) if words.startswith("paint ")]
    found: list[Any] = [(views, True)] + [(line, True)] * (len(taken) - 1)
    for start, stop in reversed([*pairwise([*starts, len(taken)])]):
        parts = re.fullmatch(_RULE, program[line - 1]) if line > views else None
        wanted = [f"paint {parts[2]}"] if parts else [""]
        wanted += [f"where {x}" for x in re.split(_AND, parts[1])] if parts and parts[1] else []
        kept = {*wanted} <= {*taken[start:stop]}
        for t in range(start, stop):
            if taken[t] != "end the list":
                is_part = taken[t] in wanted or not taken[t].startswith(_RULES)
                found[t] = min(line + (not kept), len(program)), kept and is_part
        line -= kept
    return found


def openings(
    task: Task, programs: Iterable[Sequence[str]], families: Sequence[str]
) -> Iterator[tuple[list[str], Task]]:
    """Each program up to its first rule, and the task that a second stage would then have.

    Those that leave the demonstrations solved, or as an earlier one did, are skipped.
    """
    pairs: Any = task.demonstrations + task.tests
    shown = len(task.demonstrations)
    seen = {(*(grid_key(pair.output) for pair in pairs[:shown]),)}
    for lines in dict.fromkeys(map(_to_first_rule, programs)):
        if not lines:
            continue
        *_, grids = _run([pair.input for pair in pairs], lines, families)
        if (key := (*map(grid_key, grids[:shown]),)) not in seen:
            seen.add(key)
            left = (*(Pair(grid, pair.output) for grid, pair in zip(grids, pairs, strict=True)),)
            yield [*lines, "then"], Task(task.name, left[:shown], left[shown:])


def _to_first_rule(lines: Sequence[str]) -> tuple[str, ...]:
    rules = (place for place, line in enumerate(lines) if line.startswith(_RULES))
    return (*lines[: next(rules, -1) + 1],)


def _run(inputs: Sequence[Any], lines: Sequence[str], families: Sequence[str]) -> Iterator[list]:
    """The grids after each line. A grid is None once it lacks what a view takes."""
    view, grids = View(0), [*inputs]
    rules: tuple[Rule, ...] = ()
    for number, typed in enumerate(lines, 1):
        line = re.sub('"(.*?)"', r"“\1”", typed).replace("->", "→")
        present = [grid for grid in inputs if grid is not None]
        try:
            if line == "then":
                view, rules, inputs = View(0), (), grids
            elif parts := re.fullmatch(_RULE, line):
                if any(map(view.layers_of, present)):
                    rules += (
                        _rule(parts[1], parts[2], feature_types((*families,), view.is_plain)),
                    )
            elif (changed := _view(view, line, present)) != view and rules:
                raise InputError("A view comes before its rules. The line `then` starts another.")
            else:
                view = changed
        except InputError as error:
            raise InputError(f"Line {number} of the program, '{typed}': {error}") from None
        program = Program(0, view, (rules,) if rules else ())
        grids = [None if grid is None else program(grid, families) for grid in inputs]
        yield grids


def _view(view: View, line: str, inputs: Sequence[Grid]) -> View:
    if parts := re.fullmatch("turn it so that (.+)", line):
        return view._replace(turn=_one_of({x: x for x in turns(SAMPLE, 0) if x}, parts[1], "turn"))
    if parts := re.fullmatch("the background is (.+)", line):
        known = {name: colour for colour, name in enumerate(NAMES)} | {OWN_BACKGROUND: None}
        return view._replace(background=_one_of(known, parts[1], "background"))
    if parts := re.fullmatch("take “?(.+?)”?", line):
        # A crop that this task lacks is no mistake in the program.
        names = {x: x for grid in (*inputs, SAMPLE) for x in crops(grid, view.background_of(grid))}
        return view._replace(crop=_one_of(names, parts[1], "crop"))
    if parts := re.fullmatch(f"make it {_LENGTH} by {_LENGTH}(?:, as “?(.+?)”?)?", line):
        height, width = _length(*parts.groups()[:5]), _length(*parts.groups()[5:10])
        view = view._replace(height=height, width=width, layer=parts[11] or view.layer)
        try:
            layers = [viewed[0] for grid in inputs if (viewed := view(grid))]
        except KeyError as error:
            raise InputError(f"There is no measure or layer {error}.") from None
        if any(layer.dtype != np.int8 for layer in layers):
            raise InputError(f"The layer '{view.layer}' has numbers, and no colours.")
        return view
    starts = "where, paint, take, make it, the background is, turn it so that, or then"
    raise InputError(f"A line starts with {starts}.")


def _length(measure: str, times: str | None, factor: str, sign: str | None, added: str) -> Length:
    if re.fullmatch(r"\d\d?", measure) and not (times or sign):
        return Length("nothing", 1, int(measure))
    scale = 1 if not times else int(factor) if times == "×" else 1 / int(factor)
    return Length(measure, scale, int(sign + added) if sign else 0)


def _rule(where: str | None, paint: str, types: Mapping[str, np.dtype]) -> Rule:
    names, phrases = _phrases((*types,))

    def feature(words: str, dtype: Any = None) -> str:
        name = _one_of(names, words, "feature")
        if dtype and types[name] != dtype:
            raise InputError(
                f"{words} is not a {'set of colours' if dtype != np.int8 else 'colour'}."
            )
        return name

    def condition(words: str) -> Condition:
        if words in phrases:
            return phrases[words]
        for test, verbs in VERBS.items():
            for holds, verb in enumerate(verbs):
                if parts := re.fullmatch("(.+?) " + verb.format(f"{_UNQUOTED}(.+)"), words):
                    subject, value, *_ = *parts.groups(), "0"
                    if test == "has":
                        name, colour = feature(subject, np.uint16), feature(value, np.int8)
                        return Condition(name, test, colour, bool(holds))
                    other = int(value) if re.fullmatch(_NUMBER, value) else feature(value)
                    return Condition(feature(subject), test, other, bool(holds))
        known = ", ".join(verb.format("X") for both in VERBS.values() for verb in both)
        raise InputError(f"'{words}' is no condition. Name a feature, and then one of: {known}.")

    conditions = (*map(condition, re.split(_AND, where)),) if where else ()
    if not (table := re.fullmatch(rf"by (.+?) \({_UNQUOTED}(.*)\)", paint)):
        return Rule(feature(paint, np.int8), conditions)
    keys, entries = (*map(feature, re.split(_AND, table[1])),), []
    for entry in table[2].split("; "):
        left, arrow, colouring = entry.partition(" → ")
        if not arrow or len(values := left.split(", ")) != len(keys):
            raise InputError(f"'{entry}' must give a value for each key, then →, then a colour.")
        found = (_value(key, types[key], x) for key, x in zip(keys, values, strict=True))
        entries.append(((*found,), feature(colouring, np.int8)))
    return Rule(Lookup(keys, (*entries,)), conditions)


def _value(key: str, dtype: np.dtype, words: str) -> int:
    """Of a lookup table's key: a number, a picture, a colour or a set of colours."""
    if re.fullmatch(_NUMBER, words):
        return int(words)
    if re.fullmatch(r"\[[.#0-9]+(/[.#0-9]+)*\]", words):
        rows = words[1:-1].replace("#", "0").split("/")
        if len({*map(len, rows)}) > 1:
            raise InputError(f"The rows of {words} differ in length.")
        return hash_of(key, np.array([[*map(".0123456789".index, x)] for x in rows], np.int8))
    colours = {name: colour for colour, name in enumerate(NAMES)}
    if dtype != np.uint16:
        return _one_of(colours, words, "colour")
    return sum(1 << _one_of(colours, x, "colour") for x in {*words.split("+")} - {"none"})


@lru_cache(8)
def _phrases(features: tuple[str, ...]) -> tuple[dict[str, str], dict[str, Condition]]:
    """The ways to name each feature, and the conditions that may have wordings of their own."""
    names = {x: name for name in features for x in (name, f"“{name}”", feature_words(name))}
    zero = (Condition(name, "is", 0, holds) for name in features for holds in (False, True))
    return names, {condition_words(each): each for each in zero}


def _one_of[T](known: Mapping[str, T], words: str, kind: str) -> T:
    if words not in known:
        raise InputError(f"There is no {kind} '{words}'.{near_matches(words, known)}")
    return known[words]
