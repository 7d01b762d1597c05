"""The tables of scores."""

from statistics import mean

import numpy as np
from measuring import Row
from recipes.learning import AGENTS, TRIALS

from arcbase.analysis import intervals
from arcbase.analysis.formats import markdown_table
from publish.layout import grouped, largest, runs_of, slowest_minutes


def scores_of(runs: list[Row]) -> np.ndarray:
    """[seeds, tasks], of the score that a table is about."""
    if "returns" in runs[0]:
        return np.array([[*run["returns"].values()] for run in runs])
    if "scores" in runs[0]:
        return np.array([[*run["scores"].values()] for run in runs])
    name = _metric(runs[0].get("overrides", ""), runs[0])
    scores = np.array([run[name] for run in runs], float).reshape(len(runs), -1)
    return scores[:, ~np.isnan(scores).any(0)]


def _metric(overrides: str, run: Row) -> str:
    if "test_pairs" in run or "variant" in run:
        return "test_accuracy"
    if "experiment=arcle" in overrides or "env=tmaze" in overrides:
        return "success_rate"
    return next(
        name for name in ("accuracy", "approximation_ratio", "episode_return") if name in run
    )


def full_size(rows: list[Row]) -> str:
    names = "accuracy", "AGI1-eval", "AGI2-eval"
    lines = [
        [
            *(row["seed"], *(f"{row[name]:.3f}" for name in names), f"{row['seconds']:.0f}"),
            *(f"{row[name]:,.0f}" for name in ("steps_per_second", "peak_mb")),
        ]
        for row in rows
    ]
    return markdown_table(
        ["Seed", "AGI1-train", *names[1:], "Seconds", "Steps/s", "Peak MB"], lines
    )


def levels(rows: list[Row]) -> str:
    agents = {name: runs for name, own in AGENTS.items() if (runs := runs_of(own, rows))}
    lines = [
        [
            part,
            *(", ".join(f"{run['parts'][part]:.2f}" for run in runs) for runs in agents.values()),
        ]
        for part in rows[0]["parts"]
    ]
    lines.append(["Steps", *(largest(runs, "step") for runs in agents.values())])
    lines.append(["Minutes of one core", *map(slowest_minutes, agents.values())])
    lines.append(["Peak MB", *(largest(runs, "peak_mb") for runs in agents.values())])
    return markdown_table(["`task_accuracy`, answer shown", *agents], lines)


def trials(rows: list[Row]) -> str:
    def by_seed(runs: list[Row], place: int) -> str:
        return ", ".join(f"{100 * run[f'accuracy_in_episode_{place}']:.0f}" for run in runs)

    places = range(1, 5)
    lines = [
        [name, *(by_seed(runs_of(own, rows), n) for n in places)] for name, own in TRIALS.items()
    ]
    return markdown_table(
        ["% right by seed, answer hidden", *(f"Episode {n}" for n in places)], lines
    )


def costs(rows: list[Row]) -> str:
    """With `accuracy` where the answer is shown."""
    lines = [
        [
            f"`{overrides}`",
            *[", ".join(f"{run['accuracy']:.3f}" for run in runs)] * runs[0]["answer_shown"],
            *(largest(runs, name) for name in ("seconds", "peak_mb")),
            runs[0]["hardware"]["cores"],
        ]
        for (overrides,), runs in grouped(rows, "overrides")
    ]
    scores = ["`accuracy` by seed, answer shown"] * rows[0]["answer_shown"]
    return markdown_table(["Overrides", *scores, "Seconds, slowest", "Peak MB", "Cores"], lines)


def heldout(rows: list[Row]) -> str:
    """The halves of Mini-ARC are its tasks at odd and at even positions."""
    lines = []
    for (overrides,), runs in grouped(rows, "overrides"):
        parts = slice(1, None, 2), slice(0, None, 2), slice(None)
        by_seed = ", ".join(percents([run], parts[0]) for run in runs)
        scores = [percents(runs, part) for part in parts]
        lines.append([f"`{overrides}`", _kind(overrides), *scores, by_seed, slowest_minutes(runs)])
    halves = ["Untouched half", "Development half", "All 149", "Untouched half, by seed"]
    return markdown_table(["Overrides", "Kind", *halves, "Minutes, slowest"], lines)


def ablation(rows: list[Row]) -> str:
    lines = [
        [variant, *(percents([run]) for run in runs)]
        for (variant,), runs in grouped(rows, "variant")
    ]
    return markdown_table(["Variant", *dict.fromkeys(row["scenario"] for row in rows)], lines)


def classic(rows: list[Row]) -> str:
    lines = []
    for (overrides,), runs in grouped(rows, "overrides"):
        metric = _metric(overrides, runs[0])
        scores = ", ".join(
            f"{run[metric]:.3g}" if abs(run[metric]) < 99 else f"{run[metric]:.0f}" for run in runs
        )
        seconds = largest(runs, "seconds")
        share = metric == "success_rate" or "Maze" in overrides  # The maze pays 1 for arriving.
        interval = intervals.mean(scores_of(runs), share)
        lines.append(
            [f"`{overrides}`", f"{runs[0]['step']:,}", f"`{metric}`", interval, scores, seconds]
        )
    return markdown_table(
        ["Overrides", "Steps", "Metric", "Mean", "By seed", "Seconds, slowest"], lines
    )


def contexts(rows: list[Row]) -> str:
    names = list(rows[0]["returns"])
    lines = [
        [
            "hidden" if "hide_context=true" in overrides else "visible",
            *(", ".join(f"{run['returns'][name]:.0f}" for run in runs) for name in names),
        ]
        for (overrides,), runs in grouped(rows, "overrides")
    ]
    return markdown_table(["Context", *names], lines)


def percents(runs: list[Row], tasks: slice = slice(None)) -> str:
    """With one attempt / with two. A task whose test pairs were all left out has no score."""
    means = (
        mean(score for run in runs for score in run[name][tasks] if score is not None)
        for name in ("test_accuracy", "test_accuracy_2")
    )
    return " / ".join(f"{100 * share:.1f}" for share in means)


def _kind(overrides: str) -> str:
    kinds = {"heldout_ppo": "bandit", "heldout_pqn": "bandit", "ppo": "RL", "search": "search"}
    kinds |= {"submit": "copy", "random": "random"}
    kinds |= dict.fromkeys(("imitation", "vectors"), "supervised")
    return next((kind for word, kind in kinds.items() if word in overrides), "search, supervised")
