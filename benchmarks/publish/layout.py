"""Groups rows of measurements, and lays lines out as a Markdown table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from measuring import Row


def grouped(rows: list[Row], *keys: str) -> Iterable[tuple[tuple[Any, ...], list[Row]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups.items()


def table(headings: Sequence[str], lines: Sequence[Sequence[Any]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in [headings, rule, *lines])
