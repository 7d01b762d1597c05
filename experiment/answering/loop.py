"""The one loop over tasks. It runs any solver on every core, and saves each answer as it comes."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from arcbase.agents.solver import Solver
from arcbase.envs import InputError
from arcbase.envs.cores import own_process
from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.envs.tasks.parsing import parse_grid
from arcbase.experiment.loggers.progress import ProgressBar
from arcbase.experiment.storage.answers import Log


class Answer(NamedTuple):
    attempts: Sequence[Attempt]  # the best first
    # From a solver that samples: its attempts from the first 1, 2, 4, ... samples, and from all.
    by_samples: Mapping[int, Sequence[Attempt]] = {}
    tries: int | None = None  # the episodes or programs behind the attempts
    review: Any = None  # what the loop's `review` made of it, which is not saved


def answer(
    solver: Solver,
    tasks: Sequence[Task],
    seed: int,
    workers: int | None = None,
    log: Log | None = None,
    progress: bool = False,
    review: Callable[[Task, Answer], Any] | None = None,
) -> dict[str, Answer]:
    """By the tasks' names. Those that `log` holds already are not answered again.

    `review` gets each new answer at once, while the task's features are still in memory.
    """
    from joblib import cpu_count  # Training does without it.

    for task in tasks:
        solver.check_task(task)
    identity = solver.identity() if log else None
    keys = {task.name: (identity, seed, task.name, task_hash([task])) for task in tasks}
    found = {name: _restored(log, key) for name, key in keys.items() if log and key in log.rows}
    waiting = [task.without_test_outputs() for task in tasks if task.name not in found]
    workers = min(workers or cpu_count(), len(waiting))

    def solve(task: Task) -> None:
        with own_process() if workers > 1 else nullcontext():
            own = _checked(solver(task, seed_for(task, seed)), task)
            if log:
                log.add(keys[task.name], _stored(own))
            found[task.name] = own._replace(review=review and review(task, own))

    bar = ProgressBar(len(tasks), "tasks", "the scores") if progress else None
    with bar or nullcontext(), ThreadPoolExecutor(max(1, workers)) as pool:
        try:
            futures = [pool.submit(solve, task) for task in waiting] if workers > 1 else []
            done = (f.result() for f in as_completed(futures)) if futures else map(solve, waiting)
            for count, _ in enumerate(done, 1):  # The first ones compile, which sets no pace.
                if bar:
                    bar.show(len(found), typical=count > workers)
        finally:
            solver.stop()
            pool.shutdown(cancel_futures=True)  # It waits for the tasks under way.
    return {task.name: found[task.name] for task in tasks}


def seed_for(task: Task, seed: int) -> int:
    """From its content, so that neither its name nor its place changes an answer."""
    return int.from_bytes(hashlib.sha256(f"{seed} {task_hash([task])}".encode()).digest()[:4]) >> 1


def _checked(given: Any, task: Task) -> Answer:
    """A user's solver may give each attempt as its grids alone, and those as lists."""
    where, count = f"The solver's answer to {task.name}", len(task.tests)

    def checked(attempt: Any) -> Attempt:
        attempt = attempt if isinstance(attempt, Attempt) else Attempt(attempt)
        if not isinstance(attempt.grids, Sequence | np.ndarray) or len(attempt.grids) != count:
            raise InputError(
                f"{where}: an attempt is a list of {count} grid(s), one for each test."
            )
        plain = (grid.tolist() if hasattr(grid, "tolist") else grid for grid in attempt.grids)
        return attempt._replace(grids=[parse_grid(grid, where) for grid in plain])

    if isinstance(given, Answer):
        return given
    if not isinstance(given, Sequence):
        raise InputError(f"{where} is a {type(given).__name__}, and not a list of attempts.")
    return Answer([*map(checked, given)])


def _stored(own: Answer) -> dict[str, Any]:
    def listed(attempts: Sequence[Attempt]) -> list[dict[str, Any]]:
        return [attempt._asdict() for attempt in attempts]

    by_count = {count: listed(attempts) for count, attempts in own.by_samples.items()}
    return {"attempts": listed(own.attempts), "by_samples": by_count, "tries": own.tries}


def _restored(log: Any, key: tuple) -> Answer:
    def attempts(listed: list[dict[str, Any]]) -> list[Attempt]:
        plain = (Attempt(**each) for each in listed)
        return [x._replace(grids=[np.array(grid, np.int8) for grid in x.grids]) for x in plain]

    try:
        row = log.rows[key]
        by_count = {int(count): attempts(each) for count, each in row["by_samples"].items()}
        return Answer(attempts(row["attempts"]), by_count, row.get("tries"))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise log.damaged() from None
