"""Averages episodes' metrics over pairs, tasks and seeds."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs.interface import Environment
from arcbase.experiment.evaluation.episodes import Episodes, Evaluator

type Scores = dict[str, float | None]


class Table(NamedTuple):
    """One seed's scores."""

    overall: Scores
    per_task: dict[str, Scores]


def evaluate(evaluator: Evaluator, params: Params, seed: int) -> Table:
    return table_of(evaluator.env, evaluator.play(params, seed, record=False))


def table_of(env: Environment, batches: Iterable[Episodes]) -> Table:
    """The episodes' metrics, averaged over all of them and over each task's."""
    names, by_task = env.episode_names(), defaultdict(list)
    for episodes in batches:
        for row, index in enumerate(episodes.episode_index):
            by_task[names[index]].append({k: float(x[row]) for k, x in episodes.metrics.items()})
    per_task = {task: _summarised(env, by_task[task]) for task in dict.fromkeys(names)}
    overall = _summarised(env, [row for rows in by_task.values() for row in rows])
    if "accuracy" in overall:  # That counts each pair once, and this each task.
        overall["task_accuracy"] = mean_of([*per_task.values()])["accuracy"]
    return Table(overall, per_task)


def _summarised(env: Environment, rows: list[dict[str, float]]) -> Scores:
    means = {name: math.fsum(row[name] for row in rows) / len(rows) for name in rows[0]}
    scores = env.summarise(means)
    if "no_ops" in means:
        scores["no_op_rate"] = means["no_ops"] / means["episode_length"]
    return scores | {"edits": _edits(rows)} if "accuracy" in scores else scores


def _edits(rows: list[dict[str, float]]) -> float | None:
    """The mean number of actions before submit, over the episodes that end correct."""
    counts = [r["episode_length"] - 1 + r["was_truncated"] for r in rows if r.get("correct")]
    return fmean(counts) if counts else None


def combine_seeds(by_seed: Mapping[int, Table]) -> dict[str, Any]:
    """The means over seeds as top-level keys, then the scores of each seed and of each task."""
    per_seed = {str(seed): table.overall for seed, table in by_seed.items()}
    tasks = {str(seed): table.per_task for seed, table in by_seed.items()}
    names = next(iter(tasks.values()))
    return mean_of([*per_seed.values()]) | {
        "per_seed": per_seed,
        "per_task": {name: mean_of([each[name] for each in tasks.values()]) for name in names},
        "per_seed_and_task": tasks,
    }


def mean_of(rows: Sequence[Scores]) -> dict[str, Any]:
    """Each metric's mean over the rows in which it is defined."""
    defined = {name: [row[name] for row in rows if row[name] is not None] for name in rows[0]}
    return {name: float(np.mean(np.array(v))) if v else None for name, v in defined.items()}


def metrics_row(env: Environment, table: Table, totals: Any) -> dict[str, Any]:
    """The evaluation's scores, and under train/ the means since the previous evaluation."""
    training: dict[str, Any] = {"episodes": int(totals.num_episodes)}
    if totals.num_episodes:
        means = {name: float(x / totals.num_episodes) for name, x in totals.episodes.items()}
        training |= env.summarise(means)
    training |= {name: x / totals.num_updates for name, x in totals.diagnostics.items()}
    shown = {key: value for key, value in env.describe().items() if key == "answer_shown"}
    return table.overall | shown | {f"train/{name}": x for name, x in training.items()}
