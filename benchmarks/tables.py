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


def heldout(rows: list[Row]) -> str:
    """The halves of Mini-ARC are its tasks at odd and at even positions."""
    lines = []
    for (overrides,), runs in _grouped(rows, "overrides"):
        parts = slice(1, None, 2), slice(0, None, 2), slice(None)
        by_seed = ", ".join(_percents([run], parts[0]) for run in runs)
        scores = [_percents(runs, part) for part in parts]
        lines.append([f"`{overrides}`", _kind(overrides), *scores, by_seed, _minutes(runs)])
    halves = ["Untouched half", "Development half", "All 149", "Untouched half, by seed"]
    return _table(["Overrides", "Kind", *halves, "Minutes, slowest"], lines)


def headline(rows: list[Row]) -> str:
    shown = ("heldout", "heldout_ppo", "heldout_search", "heldout_random")
    lines = [
        [f"`{name}`", _kind(name), _percents(runs, slice(1, None, 2)), _minutes(runs)]
        for (name,), runs in _grouped(rows, "overrides")
        if name.removeprefix("experiment=") in shown
    ]
    return _table(["Preset", "Kind", "% right, with one attempt / two", "Minutes"], lines)


def heldout_other(rows: list[Row]) -> str:
    lines = [
        [
            f"`{overrides}`",
            len(runs[0]["test_accuracy"]),
            ", ".join(_percents([run]) for run in runs),
            f"{max(run['seconds'] for run in runs):.0f}",
            runs[0]["hardware"]["cores"],
        ]
        for (overrides,), runs in _grouped(rows, "overrides")
    ]
    return _table(["Overrides", "Tasks", "% right, by seed", "Seconds, slowest", "Cores"], lines)


def ablation(rows: list[Row]) -> str:
    lines = [
        [variant, _percents(runs), ", ".join(_percents([run]) for run in runs)]
        for (variant,), runs in _grouped(rows, "variant")
    ]
    return _table(["Variant", "Development half", "By seed"], lines)


def classic(rows: list[Row]) -> str:
    lines = []
    for (overrides,), runs in _grouped(rows, "overrides"):
        metric = next(m for m in ("approximation_ratio", "episode_return") if m in runs[0])
        scores = ", ".join(
            f"{run[metric]:.3g}" if abs(run[metric]) < 99 else f"{run[metric]:.0f}" for run in runs
        )
        seconds = f"{max(run['seconds'] for run in runs):.0f}"
        lines.append([f"`{overrides}`", f"{runs[0]['step']:,}", f"`{metric}`", scores, seconds])
    return _table(["Overrides", "Steps", "Metric", "By seed", "Seconds, slowest"], lines)


def contexts(rows: list[Row]) -> str:
    names = list(rows[0]["returns"])
    lines = [
        [
            "hidden" if "hide_context=true" in overrides else "visible",
            *(", ".join(f"{run['returns'][name]:.0f}" for run in runs) for name in names),
        ]
        for (overrides,), runs in _grouped(rows, "overrides")
    ]
    return _table(["Context", *names], lines)


def memory(rows: list[Row]) -> str:
    lines = [[f"`{' '.join(r['overrides'].split()[:2])}`", f"{r['peak_mb']:,.0f}"] for r in rows]
    return _table(["Overrides", "Peak MB"], lines)


def overheads(rows: list[Row]) -> str:
    couples = ((row["what"], *row["values"]) for row in rows)
    lines = [[what, f"{a:,.2f}", f"{b:,.2f}", f"{b / a:.3f}"] for what, a, b in couples]
    return _table(["Measure", "First", "Second", "Ratio"], lines)


def rebuilt(page: str) -> str:
    own = (
        env_speed,
        heldout,
        headline,
        heldout_other,
        ablation,
        classic,
        contexts,
        memory,
        overheads,
    )
    layouts: dict[str, Callable[[list[Row]], str]] = {layout.__name__: layout for layout in own}

    def table(match: re.Match[str]) -> str:
        rows = read_rows("heldout" if match[1] == "headline" else match[1])
        text = layouts.get(match[1], learning)(rows)
        return f"<!-- table {match[1]} -->\n{text}\n<!-- end -->"

    return re.sub(r"<!-- table (\w+) -->.*?<!-- end -->", table, page, flags=re.DOTALL)


def _percents(runs: list[Row], tasks: slice = slice(None)) -> str:
    """With one attempt / with two. A task whose test pairs were all left out has no score."""
    means = (
        mean(score for run in runs for score in run[name][tasks] if score is not None)
        for name in ("test_accuracy", "test_accuracy_2")
    )
    return " / ".join(f"{100 * share:.1f}" for share in means)


def _kind(overrides: str) -> str:
    kinds = {"ppo": "RL", "pqn": "RL", "search": "search", "submit": "copy", "random": "random"}
    return next((kind for word, kind in kinds.items() if word in overrides), "supervised")


def _minutes(runs: list[Row]) -> str:
    return f"{max(run['seconds'] for run in runs) / 60:.1f}"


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
