"""What a run shows in the terminal."""

import sys
from collections.abc import Mapping
from typing import Any

from rich.console import Console
from rich.table import Column, Table


def say(message: Any, stderr: bool = False) -> None:
    """Names and paths come from users, so nothing is read as markup, and no path is folded."""
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    console.print(message, soft_wrap=isinstance(message, str))


def number(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}"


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


def show_tasks(per_task: dict[str, dict[str, Any]]) -> None:
    columns = [
        name
        for name in ("test_accuracy", "accuracy", "episode_return", "episode_length")
        if name in next(iter(per_task.values()))
    ]
    table = Table(Column("task", overflow="fold"), *(Column(c, justify="right") for c in columns))
    for task, scores in per_task.items():
        table.add_row(task, *(number(scores[name]) for name in columns))
    say(table)
