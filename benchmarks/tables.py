"""Rewrites the tables of README.md and results/README.md from the numbers in results/*.jsonl.

A table stands between the lines <!-- table NAME --> and <!-- end -->.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import mean, median
from typing import Any

from measuring import ROOT, Row, read_rows

PAGES = (ROOT / "README.md", ROOT / "results" / "README.md")


def env_speed(rows: list[Row]) -> str:
    """Each side at its best number of environments."""
    lines = []
    for (canvas, mode), case in _grouped(rows, "canvas", "mode"):
        best = {side: max(own, key=_rate) for (side,), own in _grouped(case, "side")}
        for side, row in best.items():
            rates, ratio = row["steps_per_second"], _rate(row) / _rate(best["JaxARC"])
            figures = f"{_rate(row):,.0f}", f"{min(rates):,} to {max(rates):,}", f"{ratio:.0f}×"
            lines.append([f"{canvas} × {canvas}", mode, side, f"{row['num_envs']:,}", *figures])
    return _table(["Canvas", "Mode", "Side", "Environments", "Steps/s", "Range", "Ratio"], lines)


def learning(rows: list[Row]) -> str:
    lines = [
        [
            f"`{overrides}`" if overrides else "none",
            f"{runs[0]['step']:,}",
            ", ".join(f"{run['accuracy']:.2f}" for run in runs),
            f"{mean(run['success_rate'] for run in runs):.2f}",
            f"{1 - mean(run['truncation_rate'] for run in runs):.2f}",
            f"{max(run['seconds'] for run in runs):.0f}",
            runs[0]["hardware"]["cores"],
        ]
        for (overrides,), runs in _grouped(rows, "overrides")
    ]
    scores = ["`accuracy` by seed, answer shown", "`success_rate`", "Submitted"]
    return _table(["Overrides", "Steps", *scores, "Seconds, slowest", "Cores"], lines)


def memory(rows: list[Row]) -> str:
    lines = [[f"`{' '.join(r['overrides'].split()[:2])}`", f"{r['peak_mb']:,.0f}"] for r in rows]
    return _table(["Overrides", "Peak MB"], lines)


def overheads(rows: list[Row]) -> str:
    couples = ((row["what"], *row["values"]) for row in rows)
    lines = [[what, f"{a:,.2f}", f"{b:,.2f}", f"{b / a:.3f}"] for what, a, b in couples]
    return _table(["Measure", "First", "Second", "Ratio"], lines)


def rebuilt(page: str) -> str:
    layouts: dict[str, Callable[[list[Row]], str]] = {
        layout.__name__: layout for layout in (env_speed, memory, overheads)
    }

    def table(match: re.Match[str]) -> str:
        text = layouts.get(match[1], learning)(read_rows(match[1]))
        return f"<!-- table {match[1]} -->\n{text}\n<!-- end -->"

    return re.sub(r"<!-- table (\w+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)


def _rate(row: Row) -> float:
    return median(row["steps_per_second"])


def _grouped(rows: list[Row], *keys: str) -> Iterable[tuple[tuple[Any, ...], list[Row]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups.items()


def _table(headings: Sequence[str], lines: Sequence[Sequence[Any]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in [headings, rule, *lines])


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rebuilt(path.read_text("utf-8")), "utf-8")
