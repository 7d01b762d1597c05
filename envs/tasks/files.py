"""ARC tasks, and finding them in files: alone, by name, in lists, or a line each."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from arcbase.envs.errors import InputError
from arcbase.envs.tasks.parsing import MAX_SIDE as MAX_SIDE
from arcbase.envs.tasks.parsing import OverLimit, field, holds_pairs, parse_splits, read_json
from arcbase.envs.tasks.parsing import Pair as Pair
from arcbase.envs.tasks.paths import json_files, leave_out, solution_files
from arcbase.envs.tasks.paths import valid_text as valid_text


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

    def as_json(self) -> dict[str, Any]:
        def listed(pairs: Iterable[Pair]) -> list[dict[str, Any]]:
            return [{k: x.tolist() for k, x in p._asdict().items() if x is not None} for p in pairs]

        return {"train": listed(self.demonstrations), "test": listed(self.tests)}

    def without_test_outputs(self) -> "Task":
        return Task(self.name, self.demonstrations, tuple(Pair(p.input, None) for p in self.tests))


class Tasks(list[Task]):
    """Those that a path holds, and by name the number of test inputs of each that is too large."""

    def __init__(
        self, tasks: Iterable[Task], skipped: Mapping[str, int], weights: Sequence[float] = ()
    ) -> None:
        super().__init__(tasks)
        self.skipped, self.weights = skipped, weights  # A mixture has a weight for each task.


def skipped_from(tasks: Sequence[Task]) -> Mapping[str, int]:
    return tasks.skipped if isinstance(tasks, Tasks) else {}


def task_hash(tasks: Iterable[Task]) -> str:
    """A fingerprint of the grids that a run may see, in order; names play no part."""
    digest = hashlib.sha256()
    for task in tasks:
        digest.update(f"task {len(task.demonstrations)} {len(task.tests)}".encode())
        for grid in task.visible_grids():
            digest.update(bytes(grid.shape) + grid.tobytes())
    return digest.hexdigest()[:16]


def padded(grid: np.ndarray | None, canvas: int) -> np.ndarray:
    """int8[canvas, canvas], with -1 outside the grid. None is a grid without cells."""
    cells = np.full((canvas, canvas), -1, np.int8)
    if grid is not None:
        cells[: grid.shape[0], : grid.shape[1]] = grid
    return cells


def grid_key(grid: np.ndarray) -> tuple:
    """Hashable, and equal for equal grids."""
    return grid.shape, grid.astype(np.int8).tobytes()


def parse_task(name: str, raw: Any, where: str) -> Task:
    return Task(valid_text(name), *parse_splits(raw, valid_text(where)))


def tasks_in_memory(tasks: Mapping[str, Any]) -> list[Task]:
    """From one task in ARC's JSON form, or several by name. Grids may be arrays."""
    raw = json.loads(json.dumps(dict(tasks), default=lambda grid: np.asarray(grid).tolist()))
    return [parse_task(name, task, f"The task {name}") for name, task in _named(raw, "task")]


def read_tasks(path: Path) -> Tasks:
    """The tasks of a file, or of all the JSON files below a folder, in order of their paths."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    files = json_files(path) if path.is_dir() else [path]
    solutions = solution_files(files if path.is_dir() else path.parent.glob("*"))
    answers = {file for own in solutions.values() for file in own}
    tasks, skipped, faults = [], {}, []
    origins: dict[str, Path] = {}

    def claim(name: str, file: Path) -> str:
        if (name := valid_text(name)) in origins:
            raise InputError(valid_text(f"{file}: {origins[name]} also has a task named {name}."))
        origins[name] = file
        return name

    for file in files:
        try:
            raw = read_json(file)
        except OverLimit as fault:
            skipped[claim(file.stem, file)] = 1  # What it holds is unknown.
            faults.append(fault)
            continue
        if file != path and not _holds_tasks(raw):
            if file not in answers and "submission" not in file.stem.lower():
                leave_out(file, "it holds no task")
            continue
        for name, own, where in _with_solutions(file, raw, solutions.get(file, [])):
            try:
                tasks.append(parse_task(claim(name, file), own, where))
            except OverLimit as fault:
                skipped[valid_text(name)] = len(field(own, "test") or ())
                faults.append(fault)
    if not tasks:
        raise faults[0] if faults else InputError(f"{path} holds no .json task files.")
    for each in faults:
        warnings.warn(f"{each} It is skipped, and is wrong in any test score.", stacklevel=1)
    return Tasks(tasks, skipped)


def _is_task(raw: Any) -> bool:
    return any(holds_pairs(field(raw, key)) for key in ("train", "example", "test"))


def _is_collection(raw: Any) -> bool:
    """A bare list of pairs under a key is no task, since the key may mean "test"."""
    if isinstance(raw, list):
        return not holds_pairs(raw) and any(map(_holds_tasks, raw))
    parts = raw.values() if isinstance(raw, dict) and not _is_task(raw) else ()
    return any(_is_task(part) or _is_collection(part) for part in parts)


def _holds_tasks(raw: Any) -> bool:
    return _is_task(raw) or holds_pairs(raw) or _is_collection(raw)


def _named(raw: Any, name: str) -> Iterator[tuple[str, Any]]:
    """A task in a collection is named by its key, its own id, or else its place from 1."""
    if not _is_collection(raw):
        yield name, raw
    elif isinstance(raw, list):
        for number, row in enumerate(raw, 1):
            ids = (field(row, key) for key in ("task_id", "id", "name"))
            own = next((own for own in ids if isinstance(own, str | int)), f"{name}_{number}")
            yield from _named(row, str(own))
    else:
        for key, part in raw.items():
            if _holds_tasks(part) or field(part, "train") is not None:
                yield from _named(part, key)


def _with_solutions(file: Path, raw: Any, solutions: list[Path]) -> Iterator[tuple[str, Any, str]]:
    """Each task's name, its JSON with any test outputs that another file has, and its place."""
    if solutions[1:]:
        first, second, *_ = (each.name for each in solutions)
        raise InputError(valid_text(f"{file}: its solutions could be {first} or {second}."))
    given = read_json(solutions[0]) if solutions else None
    apart = bool(solutions) and not _holds_tasks(given)
    for name, task in _named(raw, file.stem):
        where, tests = str(file) if task is raw else f"{file}, task {name}", field(task, "test")
        tests = tests if apart and isinstance(tests, list) else []
        if any(task is not raw or not field(pair, "output") for pair in tests):
            place = valid_text(f"{solutions[0]}, task {name}")
            outputs = given.get(name) if isinstance(given, dict) else task is raw and given
            if not (isinstance(outputs, list) and len(outputs) == len(tests) and all(outputs)):
                raise InputError(f"{place}: expected {len(tests)} output grid(s).")
            tests[:] = [[field(p, "input"), grid] for p, grid in zip(tests, outputs, strict=True)]
            where += f" with {solutions[0].name}"
        yield name, task, where
