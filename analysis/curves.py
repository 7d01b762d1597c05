"""Draws learning curves from the rows of metrics.jsonl."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from arcbase.analysis.comparison import Group
from arcbase.analysis.formats import one_line
from arcbase.analysis.names import metric_name


def save_learning_curve(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    names = [name for name in ("accuracy", "episode_return", "episode_length") if name in rows[0]]
    figure = Figure((3.6 * len(names), 3.2), layout="constrained")
    seeds = sorted({row["seed"] for row in rows})
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        for key, label, style in (
            (name, "evaluation", "C0o-"),
            (f"train/{name}", "training", "C1.:"),
        ):
            for seed in seeds:
                own = [row for row in rows if row["seed"] == seed and key in row]
                points = [row["step"] for row in own], [row[key] for row in own]
                axes.plot(*points, style, markersize=4, label=label if seed == seeds[0] else None)
        axes.set(xlabel="environment steps", title=name, xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        if name == "accuracy":
            axes.set_ylim(-0.03, 1.03)
    figure.axes[0].legend()
    if "answer_shown" in rows[0]:
        answer = "shown" if rows[0]["answer_shown"] else "hidden"
        figure.suptitle(f"Demonstration pairs, answer {answer}")
    figure.savefig(path, dpi=110)


def save_comparison(groups: Sequence[Group], keys: Sequence[str], path: Path) -> None:
    """Means over seeds, shaded from the lowest to the highest; a panel for each kind of score."""
    panels: dict[tuple[str, str, str], list[Group]] = {}
    for group in groups:
        panels.setdefault((group.metric, group.answer, group.reward), []).append(group)
        # Test pairs are scored only at the end, and older runs logged no task_accuracy.
        if not _logged(group, group.metric):
            for metric in [m for m in ("task_accuracy", "accuracy") if _logged(group, m)][:1]:
                panels.setdefault((metric, group.answer, ""), []).append(group)
    heights = [3.4 + 0.18 * len(own) for own in panels.values()]
    figure = Figure((9, sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
    for axes, ((metric, answer, _), own) in zip(column, panels.items(), strict=True):
        for group in own:
            index, label = groups.index(group), legend_entry(group, keys)
            by_step = dict(group.curve(metric=metric))
            steps, values = [*by_step], by_step.values()
            style = f"C{index % 10}{'os^v'[index // 10 % 4]}-"
            axes.plot(steps, [*map(np.mean, values)], style, markersize=4, label=label)
            band = [*map(min, values)], [*map(max, values)]
            axes.fill_between(steps, *band, color=style[:2], alpha=0.15, linewidth=0)
            axes.vlines(steps[-1:], band[0][-1:], band[1][-1:], color=style[:2], alpha=0.4)
        pairs = "Test" if metric.startswith("test_") else "Demonstration"
        title = f"{pairs} pairs, answer {answer}" if answer else ""
        axes.set(xlabel="Training steps", ylabel=metric_name(metric), title=title)
        axes.set_xlim(0, 1.03 * max(1, *(group.step for group in own)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
        legend = axes.legend(loc="upper left", bbox_to_anchor=(0, -0.18), fontsize=8, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.savefig(path, dpi=110)


def _logged(group: Group, metric: str) -> list[dict[str, Any]]:
    return [row for row in group.curves if row.get(metric) is not None]


def legend_entry(group: Group, keys: Sequence[str]) -> str:
    label, seen = one_line(group.caption(keys)), group.num_seen(group.tasks)
    trained, evaluated = map(group.settings.get, ("task_hash", "evaluation_task_hash"))
    if seen is None or trained == evaluated:
        return label
    return f"{label} (tasks seen in training: {seen} of {len(group.tasks)})"
