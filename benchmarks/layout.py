"""What the layouts of the published tables share. A layout makes Markdown of a file's rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from measuring import TEST_SCORES, Row

from arcbase.analysis import intervals
from arcbase.analysis.formats import markdown_table


def table(lines: Iterable[Row]) -> str:
    """Each line has its cells by heading."""
    lines = [*lines]
    return markdown_table([*lines[0]], [[*line.values()] for line in lines]) if lines else ""


def grouped(rows: list[Row], *keys: str) -> Iterable[tuple[tuple[Any, ...], list[Row]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups.items()


def runs_of(overrides: str, rows: list[Row]) -> list[Row]:
    """A quick version adds to the overrides."""
    quick = f"{overrides} arch.total_timesteps=1"
    return [row for row in rows if row["overrides"] in (overrides, quick)]


def named(overrides: Mapping[str, str], rows: list[Row]) -> dict[str, list[Row]]:
    """The runs of each name that has any."""
    return {name: runs for name, own in overrides.items() if (runs := runs_of(own, rows))}


def matrix(runs: list[Row], metric: str) -> np.ndarray:
    """[seeds, tasks]"""
    return np.array([run[metric] for run in runs], float).reshape(len(runs), -1)


def share(runs: list[Row], metric: str) -> intervals.Estimate:
    return intervals.mean(matrix(runs, metric), share=True)


def listed(figures: Iterable[float], form: str) -> str:
    return ", ".join(format(figure, form) for figure in figures)


def by_seed(runs: list[Row], metric: str, form: str = ".2f") -> str:
    return listed(map(fmean, matrix(runs, metric)), form)


def percent(runs: list[Row], metric: str = "test_accuracy", tasks: slice = slice(None)) -> float:
    """A task whose test pairs were all left out has no score."""
    return 100 * fmean(x for run in runs for x in run[metric][tasks] if x is not None)


def percents(runs: list[Row], tasks: slice = slice(None)) -> str:
    """With one attempt / with two."""
    return " / ".join(f"{percent(runs, metric, tasks):.1f}" for metric in TEST_SCORES)


def seconds_a_task(runs: list[Row]) -> float:
    return sum(run["seconds"] for run in runs) / sum(len(run["test_accuracy"]) for run in runs)


def largest(runs: list[Row], name: str) -> str:
    return f"{max(run[name] for run in runs):,.0f}" if name in runs[0] else "not measured"


def slowest_minutes(runs: list[Row]) -> str:
    return f"{max(run['seconds'] for run in runs) / 60:.1f}"


def plot_seeds(places: Sequence[Any], lines: Mapping[str, list], **settings: Any) -> Figure:
    """A line through the means, and a dot for each seed. `lines` has [places, seeds] by name."""
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, scores in lines.items():
        (line,) = axes.plot(places, np.mean(scores, 1), label=name)
        axes.plot(places, scores, ".", color=line.get_color())
    axes.set(ylabel="Test pairs right (%)", ylim=(0, None), **settings)
    axes.title.set_fontsize(10)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure
