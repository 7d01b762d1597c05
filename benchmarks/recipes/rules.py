"""The scores of our solvers for whole tasks."""

from pathlib import Path

import numpy as np
from layout import percent, percents, runs_of, seconds_a_task, table
from matplotlib.figure import Figure
from measuring import Row

from recipes.heldout import on_tests

SETS = "Mini-untouched", "AGI1-eval", "Concept-all", "AGI2-eval"
_POLICY, _SURE = "experiment=rules_policy", 0.8
PLANNER = "experiment=task_planner agent.beam_width=48 env.max_episode_steps=10"  # as in `solve`
HEADLINE = {
    "Both RL policies (`solve`)": ("experiment=solve", SETS),
    "The rule policy (`rules_policy`)": (_POLICY, SETS[:2]),
    "The operation policy (`task_policy`)": ("experiment=task_policy", SETS[:2]),
    "Its beam search (`task_planner`)": (PLANNER, SETS[:2]),
    "A hand-tuned search, not RL (`heldout`)": ("experiment=heldout", SETS[:2]),
}
# Seconds of one core or one GPU a task, and the score. results/README.md has their sources.
_PUBLISHED = {
    "Kaggle winner of 2020, 3 attempts": (1, 31),
    "CompressARC, GPU": (20 * 60, 20),
    "TRM, GPU": (3 * 4 * 86400 / 400, 45),
    "Looped mdlARC, GPU": (3 * 3600 / 400, 62),
}


def run_of(overrides: str, scenario: str) -> str:
    return f"{overrides} env.scenario.name={scenario}"


def _further(folder: Path, summary: Row) -> Row:
    """Each first attempt's confidence, and the scores from fewer episodes."""
    programs = summary.get("programs", {})
    confidence = [programs.get(name, {}).get("confidence") for name in summary["per_task"]]
    by_samples: Row = next(iter(summary.get("by_samples", {}).values()), {})
    return {"confidence": confidence, "by_samples": by_samples}


TABLES = {
    "rules": on_tests(
        "Test pairs, answered by the shipped policies and by the searches",
        {run_of(own, name): range(1) for own, sets in HEADLINE.values() for name in sets},
        weighed=True,
        further=_further,
    )
}


def rules(rows: list[Row]) -> str:
    def cell(runs: list[Row]) -> str:
        return f"{percents(runs)} ({seconds_a_task(runs):.1f} s)" if runs else ""

    return table(
        {"With hand-made features": name} | {x: cell(runs_of(run_of(own, x), rows)) for x in SETS}
        for name, (own, _) in HEADLINE.items()
    )


def rules_peak(rows: list[Row]) -> str:
    return f"{runs_of(run_of(_POLICY, 'AGI1-eval'), rows)[0]['peak_mb'] / 1000:.1f}"


def plot_cost(rows: list[Row]) -> Figure:
    figure = Figure((7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    ours = {
        name.replace("`", ""): (seconds_a_task(runs), percent(runs, "test_accuracy_2"))
        for name, (own, _) in HEADLINE.items()
        if (runs := runs_of(run_of(own, "AGI1-eval"), rows))
    }
    for points, marker in (ours, "o"), (_PUBLISHED, "x"):
        for name, point in points.items():
            axes.semilogx(*point, marker, label=name)
    axes.set(xlabel="Seconds a task, of one CPU core or one GPU", ylim=(0, 70))
    axes.set(ylabel="Test pairs right in two attempts (%)")
    axes.set_title("AGI1-eval, answer hidden. Dots are ours, with hand-made features", fontsize=9)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize=8)
    return figure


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
