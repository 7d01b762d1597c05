"""How far a run is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn


@contextmanager
def progress_bar(done: int, total: int, unit: str) -> Iterator[Callable[[int, float], None]]:
    """Yields a function of (steps done, steps per second)."""
    columns = (
        BarColumn(),
        TextColumn("{task.completed:,} / {task.total:,} " + unit),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bar:
        task = bar.add_task("compiling", completed=done, total=total)
        yield lambda steps, rate: bar.update(task, completed=steps, description=f"{rate:,.0f}/s")
