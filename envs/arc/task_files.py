"""Reads ARC tasks from JSON, and says exactly where a file is wrong."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arcbase.envs.errors import InputError

MAX_SIDE = 30
MAX_PAIRS = 1000  # per task, demonstrations and test pairs each; the public sets have at most 10
MAX_FILE_BYTES = 100_000_000  # ARC-AGI-2 in one file is 4 MB

# Mini-ARC's editor saved cells as integers, quoted digits, or null for black.
_COLOURS = {c: c for c in range(10)} | {str(c): c for c in range(10)} | {None: 0}


class Pair(NamedTuple):
    input: np.ndarray  # int8[h, w]
    output: np.ndarray | None  # None for a test pair whose answer is unknown


@dataclass(frozen=True)
class Task:
    name: str
    demonstrations: tuple[Pair, ...]
    tests: tuple[Pair, ...]

    def visible_grids(self) -> list[np.ndarray]:
        """Every grid but the test outputs."""
        shown = [grid for pair in self.demonstrations for grid in pair if grid is not None]
        return shown + [pair.input for pair in self.tests]

    @property
    def side(self) -> int:
        """Of the smallest canvas that holds the visible grids."""
        return max(max(grid.shape) for grid in self.visible_grids())

    def without_test_outputs(self) -> "Task":
        return Task(self.name, self.demonstrations, tuple(Pair(p.input, None) for p in self.tests))


def task_hash(tasks: Iterable[Task]) -> str:
    """A fingerprint of the grids that a run may see, in order; names play no part."""
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(f"task {len(task.demonstrations)} {len(task.tests)}".encode())
        for grid in task.visible_grids():
            digest.update(bytes(grid.shape) + grid.tobytes())
    return digest.hexdigest()[:16]


def read_tasks(path: Path) -> list[Task]:
    """The tasks of a file, or of all the .json files below a folder, in order of their paths."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return _read_file(path)
    tasks: dict[str, Task] = {}
    for file in sorted(path.rglob("*.json", case_sensitive=False)):
        # Left out: editors' and macOS's hidden copies, and the Kaggle files that hold no tasks.
        hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if hidden or _sibling(file, "solutions", "challenges") or file.stem == "sample_submission":
            continue
        for task in _read_file(file):
            if task.name in tasks:
                raise InputError(f"{file}: another file in {path} has a task named {task.name}.")
            tasks[task.name] = task
    if not tasks:
        raise InputError(f"{path} holds no .json task files.")
    return list(tasks.values())


def read_json(path: Path) -> Any:
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB a file.")
    try:
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path}, {place}: not valid JSON ({error.msg}).") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None


def parse_task(name: str, raw: Any, where: str) -> Task:
    if not isinstance(raw, dict) or not raw.get("train"):
        raise InputError(f'{where}: no demonstrations. A task needs a "train" list of pairs.')
    demonstrations = _parse_pairs(raw["train"], f"{where}, train", needs_output=True)
    tests = _parse_pairs(raw.get("test") or [], f"{where}, test", needs_output=False)
    return Task(name, demonstrations, tests)


def _sibling(path: Path, kind: str, other_kind: str) -> Path | None:
    """The other file of one of Kaggle's challenges and solutions couples, if it is there."""
    other = path.with_name(path.name.replace(f"{kind}.", f"{other_kind}."))
    return other if other != path and other.exists() else None


def _read_file(path: Path) -> list[Task]:
    raw = read_json(path)
    many = isinstance(raw, dict) and any(isinstance(v, dict) and "train" in v for v in raw.values())
    if not many or isinstance(raw.get("train"), list):
        return [parse_task(path.stem, raw, str(path))]
    tasks = [parse_task(name, task, f"{path}, task {name}") for name, task in raw.items()]
    if solutions_path := _sibling(path, "challenges", "solutions"):
        solutions = read_json(solutions_path)
        return [_with_solutions(task, solutions, solutions_path) for task in tasks]
    return tasks


def _with_solutions(task: Task, solutions: Any, path: Path) -> Task:
    outputs = solutions.get(task.name) if isinstance(solutions, dict) else None
    if not isinstance(outputs, list) or len(outputs) != len(task.tests):
        raise InputError(f"{path}, task {task.name}: expected {len(task.tests)} output grid(s).")
    tests = (
        Pair(pair.input, _parse_grid(output, f"{path}, task {task.name}, test pair {number}"))
        for number, (pair, output) in enumerate(zip(task.tests, outputs, strict=True), 1)
    )
    return Task(task.name, task.demonstrations, tuple(tests))


def _parse_pairs(raw: Any, where: str, needs_output: bool) -> tuple[Pair, ...]:
    if not isinstance(raw, list):
        raise InputError(f"{where}: expected a list of pairs.")
    if len(raw) > MAX_PAIRS:
        raise InputError(f"{where}: {len(raw)} pairs, over the limit of {MAX_PAIRS}.")
    pairs = []
    for number, pair in enumerate(raw, 1):
        here = f"{where} pair {number}"
        if not isinstance(pair, dict):
            raise InputError(f'{here}: expected an object with "input" and "output".')
        has_output = needs_output or pair.get("output") not in (None, [], [[]])
        grid = _parse_grid(pair.get("input"), f"{here}, input")
        output = _parse_grid(pair.get("output"), f"{here}, output") if has_output else None
        pairs.append(Pair(grid, output))
    return tuple(pairs)


def _parse_grid(rows: Any, where: str) -> np.ndarray:
    if rows in (None, [], [[]]):
        raise InputError(f"{where}: the grid is {'missing' if rows is None else 'empty'}.")
    if not isinstance(rows, list):
        raise InputError(f"{where}: expected a list of rows.")
    cells = []
    for number, row in enumerate(rows, 1):
        here = f"{where}, row {number}"
        if not isinstance(row, list) or not row:
            raise InputError(f"{here}: expected a list of colours.")
        if len(row) != len(rows[0]):
            raise InputError(f"{here}: {len(row)} cells, but row 1 has {len(rows[0])}.")
        for cell in row:
            if isinstance(cell, bool | list | dict) or cell not in _COLOURS:
                raise InputError(f"{here}: {json.dumps(cell)[:40]} is not a colour from 0 to 9.")
        cells.append([_COLOURS[cell] for cell in row])
    if max(len(rows), len(rows[0])) > MAX_SIDE:
        size = f"{len(rows)} × {len(rows[0])}"
        raise InputError(f"{where}: {size} is over the limit of {MAX_SIDE} × {MAX_SIDE}.")
    return np.array(cells, np.int8)
