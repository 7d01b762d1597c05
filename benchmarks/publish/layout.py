"""Groups rows of measurements."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from measuring import Row


def grouped(rows: list[Row], *keys: str) -> Iterable[tuple[tuple[Any, ...], list[Row]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups.items()
