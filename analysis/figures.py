"""Figures for a paper: curves, performance profiles and the probability of improvement."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arcbase.analysis import comparison, intervals
from arcbase.analysis.comparison import Group, pairs
from arcbase.analysis.names import key_name, metric_name, value_name

COLUMN = 3.25  # inches, in most two-column papers
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType, embedded; many venues refuse Type 3
    "svg.fonttype": "path",
}
# Okabe and Ito's colours, which the colour-blind can tell apart
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"

_AXES = {"steps": "Training steps", "seconds": "Wall time (s)"}


def save(figure: Figure, path: Path) -> None:
    with rc_context(_STYLE):
        figure.savefig(path, dpi=300)


def curves(groups: Sequence[Group], keys: Sequence[str], width: float, x: str) -> Figure:
    """Means with 95% intervals. An agent that does not train is a level line."""

    def plot(axes: Any, group: Group, style: dict[str, Any]) -> None:
        found = zip(group.curve(x), group.curve_means(), strict=True)
        points = [(place, *mean) for (place, _), mean in found if place is not None]
        places, means, low, high = np.array(points, float).reshape(-1, 4).T
        if not group.step:
            axes.axhline(group.metric_scores(group.tasks).mean(), **style)
        elif len(points) == 1:
            axes.plot(places, means, "o", markersize=4, clip_on=False, **style)
            axes.vlines(places, low, high, color=style["color"])
        else:
            axes.plot(places, means, **style)
            low, high = np.fmin(low, means), np.fmax(high, means)
            axes.fill_between(places, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.set(xlabel=_AXES[x], ylabel=_wrapped(metric_name(group.metric)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))

    figure = _panels(groups, keys, width, plot)
    for axes in figure.axes:
        axes.set_xlim(left=0)
    return figure


def sensitivity(groups: Sequence[Group], keys: Sequence[str], width: float, key: str) -> Figure:
    """Final scores against a setting, with a line for the groups that differ in that alone."""
    others = [each for each in keys if each != key]
    values = list(dict.fromkeys(value for group in groups for value in group.values([key])))
    numbers: list[Any] = [value for value in values if isinstance(value, int | float)]
    places: list[Any] = numbers if numbers == values else [*range(len(values))]

    def plot(axes: Any, first: Group, style: dict[str, Any]) -> None:
        line = (
            g
            for g in groups
            if (g.values(others), g.metric) == (first.values(others), first.metric)
        )
        points = {places[values.index(g.values([key])[0])]: g.mean() for g in line}
        _with_bars(axes, points, style)
        if numbers == values and 0 < 5 * min(numbers) <= max(numbers):
            axes.set_xscale("log")
        axes.set_xticks(places, [value_name(key, value) for value in values])
        axes.set_xticks([], minor=True)
        axes.set(xlabel=key_name(key), ylabel=_wrapped(metric_name(first.metric)))

    firsts: dict[Any, Group] = {}
    for group in groups:  # If any point of a line was trained on, its legend says so.
        if group.trained_on or (*group.values(others), group.metric) not in firsts:
            firsts[*group.values(others), group.metric] = group
    return _panels([*firsts.values()], others, width, plot)


def samples(groups: Sequence[Group], keys: Sequence[str], width: float) -> Figure:
    """The test score if only the first so many of `evaluation.samples` had been played."""

    def plot(axes: Any, group: Group, style: dict[str, Any]) -> None:
        _with_bars(
            axes, {k: intervals.over_seeds(x, True) for k, x in group.by_samples.items()}, style
        )
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set(xlabel="Episodes for each test input", ylabel=_wrapped(metric_name(group.metric)))

    return _panels([group for group in groups if group.by_samples], keys, width, plot)


def _with_bars(axes: Any, points: dict[Any, intervals.Estimate], style: dict[str, Any]) -> None:
    places, means, low, high = np.array([(x, *points[x]) for x in sorted(points)], float).T
    axes.plot(places, means, marker="o", markersize=3, **style)
    axes.vlines(places, low, high, color=style["color"], alpha=0.5)


def _wrapped(text: str, inches: float = 1.5) -> str:
    """So that it is not clipped."""
    return textwrap.fill(text, int(16 * inches))


def profiles(groups: Sequence[Group], keys: Sequence[str], width: float) -> Figure:
    """Agarwal et al. 2021: the share of (seed, task) scores above each threshold."""

    def plot(axes: Any, group: Group, style: dict[str, Any]) -> None:
        every = np.concatenate(
            [g.scores(g.tasks).ravel() for g in groups if g.metric == group.metric]
        )
        low, high = (0, 1) if group.is_share else (every.min(), every.max())
        scores, thresholds = group.draws(group.scores(group.tasks)), np.linspace(low, high, 101)
        found = [intervals.mean(1.0 * (scores > each), share=True) for each in thresholds]
        means, low, high = np.array(found, float).T
        axes.step(thresholds, means, where="post", **style)
        band = np.fmin(low, means), np.fmax(high, means)
        axes.fill_between(thresholds, *band, step="post", color=style["color"], alpha=0.15, lw=0)
        axes.set(
            xlabel=f"τ: {metric_name(group.metric)}",
            ylabel="Share of scores above τ",
            ylim=(-0.03, 1.03),
        )

    return _panels([group for group in groups if not group.logged_only], keys, width, plot)


def improvement(groups: Sequence[Group], keys: Sequence[str], width: float) -> Figure:
    """Agarwal et al. 2021: how likely a run is to beat one of the baseline's on a random task."""
    compared = [each for each in pairs(groups) if not each[0].logged_only]
    texts = [_wrapped(_versus(group, baseline, keys), width) for group, baseline, _ in compared]
    row_height = 0.45 + 0.15 * max((text.count("\n") for text in texts), default=0)
    with rc_context(_STYLE):
        figure = Figure((width, 0.6 + row_height * len(compared)), layout="constrained")
        axes = figure.subplots()
        for row, (group, baseline, tasks) in enumerate(compared):
            value, low, high = np.array(comparison.improvement(group, baseline, tasks), float)
            axes.plot([low, high], [row, row], color=_COLOURS[0])
            axes.plot(value, row, "o", markersize=4, color=_COLOURS[0], clip_on=False)
            axes.text(0, row - 0.15, texts[row], fontsize=7, in_layout=False)
        axes.axvline(0.5, color="0.8", linewidth=0.8, zorder=0)
        axes.set(xlim=(0, 1), ylim=(len(compared) - 0.8, -0.8), yticks=[])
        axes.set_xlabel("Probability of improvement")
        axes.spines["left"].set_visible(False)
    return figure


def _versus(group: Group, baseline: Group, keys: Sequence[str]) -> str:
    over_tasks = group.repeats and baseline.repeats
    names = " > ".join(_name(each, keys, False) for each in (group, baseline))
    answers = " against ".join(dict.fromkeys([group.answer, baseline.answer]))
    notes = f", answer {answers}" * bool(answers) + ", interval over tasks" * over_tasks
    return f"{names}: {metric_name(group.metric)}{notes}"


def _panels(
    groups: Sequence[Group], keys: Sequence[str], width: float, plot: Callable[..., None]
) -> Figure:
    """A panel for each kind of score, and one legend."""
    kinds = list(dict.fromkeys((group.metric, group.answer, group.reward) for group in groups))
    names = list(dict.fromkeys(group.label(keys) for group in groups))
    dashes = cycle(["-", "--", "-.", ":"])
    styles = dict(zip(names, zip(cycle(_COLOURS), dashes, strict=False), strict=False))
    entries = {g.label(keys): _wrapped(_name(g, keys), width - 0.5) for g in groups}
    with rc_context(_STYLE):
        num_lines = sum(1 + entry.count("\n") for entry in entries.values())
        height = min(0.6 * width, 2.6) * len(kinds) + 0.17 * num_lines
        figure = Figure((width, max(1, height)), layout="constrained")
        panels = figure.subplots(max(1, len(kinds)), squeeze=False)[:, 0]
        lines: dict[str, tuple[Any, str]] = {}
        for group in groups:
            axes = panels[kinds.index((group.metric, group.answer, group.reward))]
            colour, dash = styles[group.label(keys)]
            plot(axes, group, {"color": colour, "linestyle": dash})
            axes.set_title(f"Answer {group.answer}" * bool(group.answer))
            lines.setdefault(group.label(keys), (axes.lines[-1], entries[group.label(keys)]))
        if lines:
            handles, labels = zip(*lines.values(), strict=True)
            figure.legend(handles, labels, loc="outside lower left")
    return figure


def _name(group: Group, keys: Sequence[str], own_interval: bool = True) -> str:
    """With what a reader must know of its scores."""
    notes = []
    if group.trained_on:
        wholly, partly = group.seen(group.tasks).values()
        share = f"{wholly}" + f" of {len(group.tasks)}" * isinstance(wholly, int)
        notes += [f"tasks seen in training: {share}" + f", and {partly} in part" * bool(partly)]
    notes += ["interval over tasks"] * (group.repeats and own_interval)
    return group.caption(keys) + f" ({'; '.join(notes)})" * bool(notes)
