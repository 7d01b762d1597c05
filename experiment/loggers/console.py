"""What a run shows in the terminal."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table


def say(message: Any, stderr: bool = False) -> None:
    """Names and paths come from users, so nothing is read as markup, and no path is folded."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.print(message, soft_wrap=isinstance(message, str))


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def number(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}"


@contextmanager
def progress_bar(done: int, total: int) -> Iterator[Callable[[int, float], None]]:
    """Yields a function of (steps done, steps per second)."""
    columns = (
        BarColumn(),
        TextColumn("{task.completed:,} / {task.total:,} steps"),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bar:
        task = bar.add_task("compiling", completed=done, total=total)
        yield lambda steps, rate: bar.update(
            task, completed=steps, description=f"{rate:,.0f} steps/s"
        )


def answer_notice(facts: Mapping[str, Any]) -> str:
    if facts["answer_shown"]:
        return (
            "The answer was shown: the target grid is a channel of the observation. So test "
            "pairs are not scored; env.observation_wrappers.answer_grid=false scores them."
        )
    tests = facts["test_pairs"]
    lines = [
        f"The answer was hidden. {tests['scored']} of {tests['total']} test pairs were scored; "
        "metrics without test_ in their name are on demonstration pairs."
    ]
    for key, remark in {
        "without_output": "No known output",
        "contaminated": "Left out for being among the training pairs",
        "too_large": "Counted as wrong for not fitting the canvas",
    }.items():
        if names := tests[key]:
            lines.append(
                f"{remark} ({len(names)}): {', '.join(names[:5])}{', ...' * (len(names) > 5)}"
            )
    return "\n".join(lines)


def show_evaluation(rows: list[dict[str, Any]]) -> None:
    names = [name for name in ("accuracy", "episode_return", "episode_length") if name in rows[0]]
    means = (f"{name} {number(sum(row[name] for row in rows) / len(rows))}" for name in names)
    print(f"step {rows[0]['step']:,}: {', '.join(means)}", file=sys.stderr)


def show_summary(summary: Mapping[str, Any]) -> None:
    per_seed = summary["per_seed"]
    seeds = list(per_seed) if 1 < len(per_seed) <= 5 else []
    table = Table("metric", title=f"After {summary['step']:,} steps")
    for heading in ["mean" if len(per_seed) > 1 else "value", *(f"seed {s}" for s in seeds)]:
        table.add_column(heading, justify="right")
    for name in next(iter(per_seed.values())):
        table.add_row(name, number(summary[name]), *(number(per_seed[s][name]) for s in seeds))
    say(table)
    if "answer_shown" in summary:
        say(answer_notice(summary))
