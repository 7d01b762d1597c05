"""How far a run is: a bar in a terminal, and in a file a plain line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_PER_LINE = 30

type Show = Callable[[int, float], None]  # of the steps done, and the steps per second


@contextmanager
def progress_bar(done: int, total: int, unit: str) -> Iterator[Show]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _lines(total, unit)
        return
    columns = (
        BarColumn(),
        TextColumn("{task.completed:,} / {task.total:,} " + unit),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=console, refresh_per_second=2) as bar:
        task = bar.add_task("compiling", completed=done, total=total)
        yield lambda steps, rate: bar.update(task, completed=steps, description=f"{rate:,.0f}/s")


def _lines(total: int, unit: str) -> Show:
    """The time left goes by the clock since the first line, so evaluations count too."""
    shown: list[tuple[int, float]] = []

    def show(steps: int, rate: float) -> None:
        now = time.monotonic()
        if shown and now - shown[-1][1] < SECONDS_PER_LINE:
            return
        pace = (steps - shown[0][0]) / (now - shown[0][1]) if shown else rate
        left = timedelta(seconds=round((total - steps) / pace))
        print(
            f"{steps:,} / {total:,} {unit}, {rate:,.0f}/s, {left} left", file=sys.stderr, flush=True
        )
        shown[1:] = [(steps, now)]

    return show
