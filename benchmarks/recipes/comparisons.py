"""The tables that compare agents, architectures and observations, and ARCLE's benchmark."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from layout import by_seed, grouped, largest, matrix, share, table
from measuring import TEST_SCORES, Row

from arcbase.analysis import intervals
from arcbase.experiment.storage.run_folder import RunFolder
from recipes.runs import Runs

AGENTS = {
    "ppo": ("point", "bbox", "mask"),
    "ppo_rnn": ("point",),
    "dqn": ("point", "bbox"),
    "pqn": ("point", "bbox"),
    "random": ("point",),
}
# Each had the largest area under the curve of a grid that reached past it, on seed 100.
LEARNING_RATES = {
    "network=cells": 1e-2,
    "network=cells env.action.use_mask=false": 3e-3,
    "network=cells_residual": 1e-2,
    "network=cells_transformer": 1e-2,
    "network=mlp": 1e-3,
    "network=arc_shallow_cnn": 3e-3,
    "network=arc_deep_cnn": 1e-3,
    "network=arc_visual_resnet": 1e-3,
}
BUDGET = "arch.total_timesteps=2e5 arch.num_evaluation=10"
CHANNELS = {"answer": "answer_grid", "input": "input_grid", "contextual": "contextual"}
_MODES = [
    f"env.scenario.name=Mini-all agent={agent} env.action.mode={mode}"
    for agent, own in AGENTS.items()
    for mode in own
]
_NETWORKS = [f"{net} {BUDGET} agent.learning_rate={rate}" for net, rate in LEARNING_RATES.items()]


def _curve(run: Path, summary: Row) -> Row:
    return {"curve": [round(row["task_accuracy"], 4) for row in RunFolder(run).metrics()]}


def _observations() -> Iterator[str]:
    """The jobs of the named sweep."""
    keys = [f"env.observation_wrappers.{key}" for key in CHANNELS.values()]
    for on in itertools.product(("false", "true"), repeat=len(keys)):
        yield " ".join(["experiment=observations_agi1", *map("{}={}".format, keys, on)])


def _runs(about: str, overrides: Iterable[str], seeds: int = 3, further: Any = None) -> Runs:
    by_task = "accuracy", "success_rate", "final_similarity_mean", *TEST_SCORES
    return Runs(about, dict.fromkeys(overrides, range(seeds)), by_task=by_task, further=further)


TABLES = {
    "modes": _runs("Agents by action modes", _MODES),
    "architectures": _runs("Architectures, and the action mask", _NETWORKS, further=_curve),
    "observations": _runs("What each channel adds", _observations()),
    "arcle": _runs("ARCLE's benchmark", ("experiment=arcle_random", "experiment=arcle_arc"), 5),
}


def modes(rows: list[Row]) -> str:
    return table(
        {"Agent": settings["agent"], "Mode": settings["env.action.mode"]}
        | _accuracy(runs, ", answer shown")
        for settings, runs in _settings(rows)
    )


def architectures(rows: list[Row]) -> str:
    """The quickest to learn first."""
    return table(
        {
            "Network": f"`{settings['network']}`",
            "Mask": "no" if "env.action.use_mask" in settings else "yes",
            "Area under the curve, answer shown": intervals.mean(
                matrix(runs, "curve").mean(1, keepdims=True), share=True
            ),
            "By seed": by_seed(runs, "curve"),
            "Last `task_accuracy`, by seed": by_seed(runs, "accuracy"),
            "Seconds, fastest": f"{min(run['seconds'] for run in runs):.0f}",
        }
        for settings, runs in sorted(_settings(rows), key=lambda x: -matrix(x[1], "curve").mean())
    )


def observations(rows: list[Row]) -> str:
    lines, bare = [], matrix(_settings(rows)[0][1], "accuracy")
    for settings, runs in _settings(rows):
        on = [n for n, k in CHANNELS.items() if settings[f"env.observation_wrappers.{k}"] == "true"]
        hidden = not runs[0]["answer_shown"]
        gain = intervals.paired_difference(matrix(runs, "accuracy"), bare) if on and hidden else ""
        test = share(runs, "test_accuracy") if hidden else "not scored"
        seen = {"Channels": " + ".join(on) or "none", "Answer": "hidden" if hidden else "shown"}
        lines.append(seen | _accuracy(runs) | {"Minus none": gain, "`test_accuracy`": test})
    return table(lines)


def arcle(rows: list[Row]) -> str:
    return table(
        {
            "Preset": f"`experiment={settings['experiment']}`",
            "Steps": largest(runs, "step"),
            "`success_rate`, answer shown": share(runs, "success_rate"),
            "By seed": by_seed(runs, "success_rate", ".3f"),
            "Seconds, slowest": largest(runs, "seconds"),
        }
        for settings, runs in _settings(rows)
    )


def _settings(rows: list[Row]) -> list[tuple[dict[str, str], list[Row]]]:
    return [
        (dict(each.split("=") for each in overrides.split()), runs)
        for (overrides,), runs in grouped(rows, "overrides")
    ]


def _accuracy(runs: list[Row], remark: str = "") -> Row:
    return {
        f"`task_accuracy`{remark}": share(runs, "accuracy"),
        "IQM": intervals.interquartile_mean(matrix(runs, "accuracy"), share=True),
        "By seed": by_seed(runs, "accuracy"),
    }
