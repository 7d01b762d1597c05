"""How far a run is: a bar in a terminal, and in a file a plain line now and then."""

import math
import sys
import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress

SECONDS_PER_LINE = 30


class ProgressBar:
    """The time left goes by the clock, so evaluations count too. `then` is what comes after it."""

    def __init__(self, total: int, unit: str, then: str) -> None:
        self._total, self._unit, self._then = total, unit, then
        console = Console(stderr=True)
        self._bar = Progress(
            *(BarColumn(20), "{task.description}"),
            console=console,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self._row = self._bar.add_task("", total=total)
        self._origin: tuple[float, float] | None = None  # what was done, and when
        self._end: float | None = None
        self._printed_at = -math.inf

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def measure_from(self, done: float) -> None:
        """What came before, such as compiling, says nothing of the pace."""
        self._origin = done, time.monotonic()

    def show(self, done: float, rate: float | None = None, typical: bool = True) -> None:
        """What is not `typical`, such as part of an update, leaves the estimate as it is."""
        now = time.monotonic()
        if typical:
            first, began = self._origin = self._origin or (done, now)
            if done > first:
                self._end = now + (self._total - done) * (now - began) / (done - first)
        text = f"{int(done):,} / {self._total:,} {self._unit} ({done / self._total:.1%})"
        if rate is not None:
            text += f", {rate:,.0f}/s" if rate >= 10 else f", {rate:.2g}/s"
        if self._end is not None:
            text += f", {timedelta(seconds=round(max(0, self._end - now)))} left until {self._then}"
        self._bar.update(self._row, completed=done, description=text)
        if self._bar.disable and now - self._printed_at >= SECONDS_PER_LINE:
            print(text, file=sys.stderr, flush=True)
            self._printed_at = now
