"""One page of each task's demonstrations, attempts and true outputs, and any program."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arcbase.analysis.pages import packed_program, page, rows
from arcbase.envs.tasks.program_replays import ProgramReplay

HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Test pairs</title>'


class Entry(NamedTuple):
    name: str
    demonstrations: Sequence[tuple[Any, ...]]  # input, output
    tests: Sequence[tuple[Any, ...]]  # input, two attempts, the output or None, and a verdict
    program: ProgramReplay | None = None


def gallery_page(title: str, about: str, entries: Sequence[Entry]) -> str:
    return page("gallery", {"title": title, "about": about, "tasks": [*map(_task, entries)]})


def shows_attempts(text: str, grids: Sequence[list[list[int]]]) -> bool:
    """Whether the page is a gallery of exactly these attempts."""
    tasks = json.loads(re.findall(r'id="data">(.*)</script>', text)[0])["tasks"]
    drawn = [grid for task in tasks for test in task["tests"] for grid in test["attempts"]]
    skipped = [["0"]] * (len(grids) - len(drawn))  # what a submission has for a task too large
    return text.startswith(HEAD) and drawn + skipped == [rows(np.array(grid)) for grid in grids]


def _task(entry: Entry) -> dict[str, Any]:
    tests = [
        {
            "input": rows(given),
            "attempts": [*map(rows, two)],
            "output": rows(output),
            "verdict": word,
        }
        for given, *two, output, word in entry.tests
    ]
    shown, own = [[*map(rows, pair)] for pair in entry.demonstrations], entry.program
    program = own and {"words": own.actions, "episode": packed_program(own)}
    return {"name": entry.name, "demonstrations": shown, "tests": tests, "program": program}
