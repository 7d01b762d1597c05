"""Programs as data, and why each unsolved task was missed. docs/runs.md has the format."""

from collections.abc import Callable, Iterator
from typing import Any

from arcbase.envs.tasks.files import Task
from arcbase.experiment.answering.loop import Answer
from arcbase.experiment.answering.scorer import AnswerKey

type Row = dict[str, Any]


def rows_of(task: str, seed: int, answer: Answer, key: AnswerKey) -> Iterator[Row]:
    for number, attempt in enumerate(answer.attempts, 1):
        yield {
            "task": task,
            "seed": seed,
            "attempt": number,
            "program": None if attempt.program is None else [*attempt.program],
            "fits": None if attempt.fits is None else bool(attempt.fits),
            "confidence": None if attempt.confidence is None else float(attempt.confidence),
            "right": key.is_right(task, attempt),
        }


def _solves(row: Row) -> bool:
    return row["fits"] if row["right"] is None else row["right"]


def nearest_miss(
    task: Task, seed: int, answer: Answer, key: AnswerKey, replay: Callable
) -> Row | None:
    """A right attempt past the first two; or else the nearest to the demonstrations' outputs."""
    if not (rows := [*rows_of(task.name, seed, answer, key)]) or any(map(_solves, rows[:2])):
        return None

    def distance(place: int) -> tuple:
        attempt = answer.attempts[place]
        counts = key.wrong_cells(task.name, attempt)
        tests = counts.count(None), sum(filter(None, counts))
        return not rows[place]["right"], not attempt.fits, [*attempt.cost[:1]], tests

    nearest = answer.attempts[place := min(range(len(rows)), key=distance)]
    steps = replay(task, nearest)
    return rows[place] | {
        "wrong_cells": steps and steps.wrong_cells(),
        "wrong_test_cells": key.wrong_cells(task.name, nearest),
        "tries": answer.tries,
        "answers": len(rows),
        "fitting_answers": sum(bool(row["fits"]) for row in rows),
    }
