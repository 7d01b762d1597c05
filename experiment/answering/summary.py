"""The final scores on a set of tasks, beside what had been seen and what doing nothing scores."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task, task_hash
from arcbase.experiment.answering.contamination import TrainedOn, tasks_seen
from arcbase.experiment.answering.loop import Answer
from arcbase.experiment.answering.scorer import AnswerKey, different_grids, hash_test_outputs
from arcbase.experiment.evaluation.scores import Scores, Table, combine_seeds, mean_of

type Answers = Mapping[str, Answer]  # by task


def summary_of(
    tasks: Sequence[Task],
    trained_on: TrainedOn,
    played: Mapping[int, Table],
    answers: Mapping[int, Answers],
    bound: int,
) -> dict[str, Any]:
    """By seed, `played` has any episodes on the demonstrations and `answers` any answers.

    `bound` is the largest side that an answer could have. Outside ARC there are no tasks.
    """
    if not answers:
        facts = tasks_seen(tasks, trained_on) | _do_nothing(tasks, None) if tasks else {}
        return facts | combine_seeds(played)
    first = answers[min(answers)]
    oracle = any(count > 2 for own in first.values() for count in own.by_samples)
    key, tables = AnswerKey(tasks, trained_on, oracle), {}
    facts = tasks_seen(tasks, trained_on) | _do_nothing(tasks, key) | key.describe(bound)
    for seed, own in answers.items():
        grids = grids_of(tasks, own)
        tests, by_task = key.overall(grids), key.by_task(grids)
        overall, rows = _with_episodes(fit_of(own), played.get(seed))
        blank = dict.fromkeys(rows[tasks[0].name])  # A skipped task has test scores only.
        rows = {name: by_task.get(name, {}) | rows.get(name, blank) for name in rows | by_task}
        tables[seed] = Table(tests | overall, rows)
        if tests and len(counts := own[tasks[0].name].by_samples) > 1:
            by_count = {str(k): key.overall(grids_of(tasks, own, k)) for k in counts}
            facts.setdefault("by_samples", {})[str(seed)] = by_count
    best = {name: own.attempts[0] for name, own in first.items() if own.attempts}
    if programs := {name: _program(x) for name, x in best.items() if x.program is not None}:
        facts["programs"] = programs
    if fitting := [name for name, x in best.items() if x.fits]:
        facts["fits_but_wrong"] = [x for x in fitting if key.is_right(x, best[x]) is False]
    return facts | combine_seeds(tables)


def hashes_of(
    tasks: Sequence[Task], sets: Mapping[str, Sequence[Task]], answered: bool = True
) -> dict[str, Any]:
    """Of the evaluated tasks and of each named set, and if they are `answered` of their outputs."""
    found = {"evaluation_task_hash": task_hash(tasks) if tasks else None}
    found |= {f"{name}/task_hash": task_hash(own) for name, own in sets.items()}
    named = {"": tasks} | {f"{name}/": own for name, own in sets.items()} if answered else {}
    return found | {f"{x}test_output_hash": hash_test_outputs(own) for x, own in named.items()}


def grids_of(tasks: Sequence[Task], answers: Answers, samples: int | None = None) -> Any:
    chosen = {k: x.by_samples[samples] if samples else x.attempts for k, x in answers.items()}
    return {task.name: different_grids(task, chosen[task.name]) for task in tasks}


def fit_of(answers: Answers) -> Table:
    """How each first attempt did on the demonstrations, as far as its solver says."""
    best = {name: [*own.attempts, Attempt(())][0] for name, own in answers.items()}
    blank: Scores = {name: None for attempt in best.values() for name in attempt.metrics}
    rows = {
        name: {"accuracy": None if x.fits is None else float(x.fits)} | blank | dict(x.metrics)
        for name, x in best.items()
    }
    overall = mean_of([*rows.values()])
    return Table(overall | {"task_accuracy": overall["accuracy"]}, rows)


def _with_episodes(fit: Table, played: Table | None) -> Table:
    """`accuracy` is of the same attempts as the test scores, if they say whether they fit."""
    if played is None or fit.overall["accuracy"] is None:
        return played or fit

    def joined(episode: Scores, first: Scores) -> Scores:
        own = {name: x for name, x in first.items() if name in ("accuracy", "task_accuracy")}
        return episode | own | {"episode_accuracy": episode["accuracy"]}

    rows = {name: joined(row, fit.per_task[name]) for name, row in played.per_task.items()}
    return Table(joined(played.overall, fit.overall), rows)


def _program(attempt: Attempt) -> dict[str, Any]:
    fits = None if attempt.fits is None else bool(attempt.fits)
    confidence = {} if attempt.confidence is None else {"confidence": float(attempt.confidence)}
    return {"actions": [*(attempt.program or ())], "fits": fits} | confidence


def _do_nothing(tasks: Sequence[Task], key: AnswerKey | None) -> dict[str, Any]:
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
