"""ARC's JSON as pairs of grids. An error says exactly where a file is wrong."""

import json
import re
import warnings
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.paths import valid_text

MAX_SIDE = 30
MAX_FILE_BYTES = 100_000_000  # ARC-AGI-2 in one file is 4 MB
MAX_DEMONSTRATIONS = 10_000  # RE-ARC's tasks have 1,000
MAX_TEST_INPUTS = 1_000

# Mini-ARC's editor saved cells as integers, quoted digits, or null for black.
_COLOURS = {c: c for c in range(10)} | {str(c): c for c in range(10)} | {None: 0}
_CELL_TYPES = {int, float, str, type(None)}
_TOO_LARGE = f"over the limit of {MAX_SIDE} × {MAX_SIDE}"
_SPACE = re.compile(r"\s*")
_NO_GRID: tuple[Any, ...] = (None, [], [[]])


class Pair(NamedTuple):
    input: np.ndarray  # int8[h, w]
    output: np.ndarray | None  # None for a test pair whose answer is unknown


class OverLimit(InputError):
    """A sound file or task that is too large, and so may be skipped among others."""


def read_json(path: Path) -> Any:
    """Several values in a row, as in JSON Lines, give a list."""
    where = valid_text(str(path))
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise OverLimit(f"{where} is over the limit of {MAX_FILE_BYTES // 10**6} MB a file.")
    decoder, end = json.JSONDecoder(object_pairs_hook=_without_repeats), 0
    values: list[Any] = []
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content)).rstrip()
        while end < len(text) or not values:
            value, end = decoder.raw_decode(text, _SPACE.match(text, end).end())  # type: ignore[union-attr]
            values.append(value)
        return values if values[1:] or path.suffix.lower() == ".jsonl" else values[0]
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}, {place}: not valid JSON ({error.msg}).") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{where} cannot be read as JSON: {error}.") from None


def field(raw: Any, key: str) -> Any:
    """`raw[key]`, also as people spell it: "Test", "tests" or "testing". None if it is absent."""
    if not isinstance(raw, dict):
        return None
    spellings = key, f"{key}s", f"{key}ing"
    values = [value for name, value in raw.items() if name.strip().lower() in spellings]
    return raw.get(key) or next(filter(None, values), raw.get(key))


def parse_splits(raw: Any, where: str) -> tuple[tuple[Pair, ...], tuple[Pair, ...]]:
    """A task's demonstrations and its test pairs."""
    train, test = field(raw, "train") or field(raw, "example"), field(raw, "test") or []
    if isinstance(raw, list) and holds_pairs(raw):
        return _generated_pairs(raw, where), ()
    if not train:
        raise InputError(f'{where}: no demonstrations. A task needs a "train" list of pairs.')
    if not isinstance(train, list) or not isinstance(test, list):
        raise InputError(f'{where}: "train" and "test" must be lists of pairs.')
    _check_count(train, MAX_DEMONSTRATIONS, "demonstrations", where)
    _check_count(test, MAX_TEST_INPUTS, "test inputs", where)
    for key, value in raw.items():
        meant_as_test = not test and "test" in key.lower() and value and isinstance(value, list)
        if value is not train and value is not test and (holds_pairs(value) or meant_as_test):
            fault = f'Pairs are read from "train" and "test" only, not from {json.dumps(key)}.'
            if not test:
                raise InputError(f'{where}: no "test" pairs. {fault}')
            warnings.warn(fault, stacklevel=1)
    if not test and not field(raw, "train"):
        return _generated_pairs(train, where), ()
    return (
        tuple(_pair(p, f"{where}, train pair {n}") for n, p in enumerate(train, 1)),
        tuple(_pair(p, f"{where}, test pair {n}", is_test=True) for n, p in enumerate(test, 1)),
    )


def holds_pairs(raw: Any) -> bool:
    first = raw[0] if isinstance(raw, list) and raw else raw
    return isinstance(field(first, "input"), list) or _is_couple(first)


def parse_grid(rows: Any, where: str) -> np.ndarray:
    if rows in _NO_GRID:
        raise InputError(f"{where}: the grid is {'missing' if rows is None else 'empty'}.")
    if not isinstance(rows, list):
        raise InputError(f"{where}: expected a list of rows.")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or not row:
            raise InputError(f"{where}, row {number}: expected a list of colours.")
        if len(row) != (width := len(rows[0])):
            raise InputError(f"{where}, row {number}: {len(row)} cells, but row 1 has {width}.")
    if not _are_colours(cells := [*chain.from_iterable(rows)]):
        place = next(place for place, cell in enumerate(cells) if not _are_colours([cell]))
        cell = f"row {place // width + 1}: {json.dumps(cells[place])[:40]}"
        raise InputError(f"{where}, {cell} is not a colour from 0 to 9.")
    if max(len(rows), width) > MAX_SIDE:
        raise OverLimit(f"{where}: {len(rows)} × {width} is {_TOO_LARGE}.")
    return np.frombuffer(bytearray(map(_COLOURS.__getitem__, cells)), np.int8).reshape(-1, width)


def _pair(raw: Any, where: str, is_test: bool = False) -> Pair:
    if _is_couple(raw):
        raw = {"input": raw[0], "output": raw[1]}
    if not isinstance(raw, dict):
        raise InputError(f'{where}: expected an object with "input" and "output".')
    given, wanted = field(raw, "input"), field(raw, "output")
    grid = parse_grid(given, f"{where}, input")
    if not is_test or wanted not in _NO_GRID:
        return Pair(grid, parse_grid(wanted, f"{where}, output"))
    for key, value in raw.items():  # An answer under another key would leave the pair unscored.
        if _is_grid(value) and value is not given:
            raise InputError(
                f'{where}: a grid is under {json.dumps(key)}, but none under "output".'
            )
    return Pair(grid, None)


def _generated_pairs(raw: list[Any], where: str) -> tuple[Pair, ...]:
    """RE-ARC's and BARC's generators now and then exceed ARC's largest grid."""
    _check_count(raw, MAX_DEMONSTRATIONS, "demonstrations", where)
    for key in ("task", "task_id", "split"):
        if len({str(field(pair, key)) for pair in raw}) > 1:
            raise InputError(f'{where}: the pairs differ in "{key}". Group them into tasks.')
    pairs = []
    for number, pair in enumerate(raw, 1):
        with suppress(OverLimit):
            pairs.append(_pair(pair, f"{where}, pair {number}"))
    if not pairs:
        raise OverLimit(f"{where}: every pair is {_TOO_LARGE}.")
    if lost := len(raw) - len(pairs):
        notice = f"{where}: {lost} of {len(raw)} pairs are left out, {_TOO_LARGE}."
        warnings.warn(notice, stacklevel=1)
    return tuple(pairs)


def _check_count(pairs: list[Any], limit: int, what: str, where: str) -> None:
    if len(pairs) > limit:
        raise OverLimit(f"{where}: {len(pairs):,} {what} are over the limit of {limit:,} a task.")


def _are_colours(cells: list[Any]) -> bool:
    return {*map(type, cells)} <= _CELL_TYPES and {*cells} <= _COLOURS.keys()


def _is_grid(raw: Any) -> bool:
    return isinstance(raw, list) and raw not in _NO_GRID and isinstance(raw[0], list)


def _is_couple(raw: Any) -> bool:
    """BARC writes a pair as [input, output]."""
    return isinstance(raw, list) and len(raw) == 2 and _is_grid(raw[0])


def _without_repeats(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would keep the last of two tasks, or lists of pairs, that have one key."""
    values = dict(items)
    if len(values) < len(items):
        for key, value in items:
            if value != values[key] and isinstance(value, list | dict):
                raise ValueError(f"the key {json.dumps(key)} is repeated, with another value")
    return values
