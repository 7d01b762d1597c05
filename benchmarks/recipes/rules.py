"""The tables of `env=arc_rules`, and of `experiment=solve`."""

from pathlib import Path

import numpy as np
from layout import runs_of, table
from matplotlib.figure import Figure
from measuring import Row

from recipes.heldout import on_tests
from recipes.task_level import SETS, UNTRAINED, run_of, table_by_set

_POLICY, _SURE = "experiment=rules_policy", 0.8
WAYS = {
    "Two stages of rules, then the planner": ("experiment=solve", SETS[:3]),
    "The rule policy, 32 episodes": (_POLICY, SETS),
}
CONTROLS = {
    "The same, untrained": (f"{_POLICY} {UNTRAINED}", SETS[:1]),
    "Rules with the fewest wrong cells": ("agent=fewest_wrong", SETS[:1]),
}


def _further(folder: Path, summary: Row) -> Row:
    """Each first attempt's confidence, and the scores from fewer episodes."""
    programs = summary["programs"]
    confidence = [programs.get(name, {}).get("confidence") for name in summary["per_task"]]
    by_samples: Row = next(iter(summary.get("by_samples", {}).values()), {})
    return {"confidence": confidence, "by_samples": by_samples}


TABLES = {
    "rules": on_tests(
        "Test pairs, answered by RL that builds rules",
        {run_of(own, name): range(1) for own, sets in (WAYS | CONTROLS).values() for name in sets},
        further=_further,
    )
}


def rules(rows: list[Row]) -> str:
    return table_by_set("With hand-made features", WAYS | CONTROLS, rows)


def rules_by_episodes(rows: list[Row]) -> str:
    def cell(scores: Row) -> str:
        return f"{100 * scores['test_accuracy']:.1f} / {100 * scores['test_accuracy_2']:.1f}"

    return table(
        {"Episodes, at most": name} | {count: cell(x) for count, x in run["by_samples"].items()}
        for name in SETS
        for run in runs_of(run_of(_POLICY, name), rows)
    )


def rules_confidence(rows: list[Row]) -> str:
    def line(run: Row) -> Row:
        confidence, right = _calibration(run)
        sure = confidence >= _SURE
        share = f"{right[sure].mean():.1%}" if sure.any() else ""
        return {f"A confidence of {_SURE} or more": f"{sure.mean():.1%}", "Right, of those": share}

    return table(
        {"Set": name} | line(run) for name in SETS for run in runs_of(run_of(_POLICY, name), rows)
    )


def plot_calibration(rows: list[Row]) -> Figure:
    figure = Figure((4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    (run,) = runs_of(run_of(_POLICY, "AGI1-eval"), rows)
    confidence, right = _calibration(run)
    parts = np.array_split(np.argsort(confidence), 8)  # of equally many tasks
    axes.plot(*([x[part].mean() for part in parts] for x in (confidence, right)), ".-")
    axes.set(xlabel="Confidence", ylabel="First attempts that are right")
    axes.set_title("AGI1-eval, answer hidden, hand-made features", fontsize=10)
    return figure


def _calibration(run: Row) -> np.ndarray:
    """[2, tasks]: the first attempt's confidence, and its score."""
    both = np.array([run["confidence"], run["test_accuracy"]], float)
    return both[:, ~np.isnan(both).any(0)]
