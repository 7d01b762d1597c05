"""A policy's final scores, beside what it had seen and what doing nothing would score."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from arcbase.agents.interface import Params
from arcbase.envs.arc_task.environment import TaskEnv
from arcbase.envs.tasks.files import Task
from arcbase.experiment.evaluation import heldout
from arcbase.experiment.evaluation.attempts import Attempts, answers_of
from arcbase.experiment.evaluation.contamination import TrainedOn, tasks_seen
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.programs import replay_of
from arcbase.experiment.evaluation.scores import Results, Scores, combine_seeds
from arcbase.experiment.storage.run_folder import RunFolder


def final_scores(
    evaluator: Evaluator,
    tasks: Sequence[Task],
    trained_on: TrainedOn,
    params: Mapping[int, Params],
    by_seed: Mapping[int, Results],
    out: RunFolder | None = None,
    name: str = "",
) -> dict[str, Any]:
    """`tasks` is empty outside ARC. With the answer hidden, the attempts are written in `out`,
    under the run's `name`.
    """
    if not tasks:
        return combine_seeds(by_seed)
    facts = tasks_seen(tasks, trained_on)
    if evaluator.env.describe()["answer_shown"]:
        return facts | _do_nothing(tasks, None) | combine_seeds(by_seed)

    oracle = (evaluator.settings.samples or 0) > 2
    key, overall = heldout.AnswerKey(tasks, trained_on, oracle), {}
    for seed, own in params.items():
        answers, replays = answers_of(evaluator, own, seed, by_seed[seed].ends), []
        attempts, programs = answers.attempts, answers.programs
        by_seed[seed].test_scores = by_task = key.by_task(attempts)
        overall[str(seed)] = tested = key.overall(attempts)
        if tested and len(answers.by_samples) > 1:
            by_count = {str(k): key.overall(each) for k, each in answers.by_samples.items()}
            facts.setdefault("by_samples", {})[str(seed)] = by_count
        if isinstance(env := evaluator.env.unwrapped, TaskEnv):
            facts.setdefault("programs", programs)  # of the first seed
            replays = [replay_of(env, t, programs[t.name]["actions"]) for t in tasks if out]
        if out is not None and any(attempts.values()):
            number = None if seed == min(params) else seed
            gallery = key.gallery(f"{name}, seed {seed}", attempts, replays)
            out.write_answers(number, heldout.submission(attempts), gallery)
    scores = combine_seeds(by_seed)
    scores["per_seed"] = {seed: overall[seed] | own for seed, own in scores["per_seed"].items()}
    for rows in (scores["per_task"], *scores["per_seed_and_task"].values()):
        blank = dict.fromkeys(rows[tasks[0].name])  # A skipped task has test scores only.
        rows |= {name: blank | own for name, own in by_task.items() if name not in rows}
    facts |= _do_nothing(tasks, key) | key.describe(evaluator.for_tests.env.describe()["canvas"])
    seeds = scores["per_seed"].values()
    return facts | {metric: fmean(own[metric] for own in seeds) for metric in tested} | scores


def scores_of_attempts(
    tasks: Sequence[Task], key: heldout.AnswerKey, attempts: Attempts, seed: int, canvas: int
) -> dict[str, Any]:
    """The same, for an agent that has played the test inputs only."""
    unknown: Scores = {"test_accuracy": None, "test_accuracy_2": None}
    by_task = key.by_task(attempts) or dict.fromkeys(attempts, unknown)
    overall = unknown | key.overall(attempts)
    facts = _do_nothing(tasks, key) | key.describe(canvas)
    facts |= {"per_seed": {str(seed): overall}, "per_seed_and_task": {str(seed): by_task}}
    return facts | overall | {"per_task": by_task}


def _do_nothing(tasks: Sequence[Task], key: heldout.AnswerKey | None) -> dict[str, Any]:
    """The scores of submitting each input as it is."""
    inputs = {task.name: [[pair.input] * 2 for pair in task.tests] for task in tasks}
    tests, overall = (key.by_task(inputs), key.overall(inputs)) if key else ({}, {})
    right = {t.name: [np.array_equal(*pair) for pair in t.demonstrations] for t in tasks}  # type: ignore[arg-type]
    by_task = tests | {
        name: {"accuracy": fmean(own), "test_accuracy": tests.get(name, {}).get("test_accuracy")}
        for name, own in right.items()
    }
    overall["accuracy"] = fmean(each for own in right.values() for each in own)
    overall["task_accuracy"] = fmean(map(fmean, right.values()))
    return {"do_nothing": by_task, "do_nothing_overall": overall}
