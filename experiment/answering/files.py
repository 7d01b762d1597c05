"""The files that show a run's answers. docs/runs.md has their formats."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from arcbase.analysis.pages import Json
from arcbase.envs.tasks.files import Task
from arcbase.experiment.answering.gallery import gallery_page, program_episodes
from arcbase.experiment.answering.loop import Answer
from arcbase.experiment.answering.programs import Row, nearest_miss, rows_of
from arcbase.experiment.answering.scorer import AnswerKey, submission
from arcbase.experiment.answering.summary import Answers, grids_of
from arcbase.experiment.evaluation.scores import Table
from arcbase.experiment.storage.outputs import PROGRAM_FILES, writing
from arcbase.experiment.storage.run_folder import RunFolder


class Review(NamedTuple):
    """All that needs one task's programs to be run again."""

    episodes: list[Json]
    miss: Row | None


def review(solver: Any, key: AnswerKey, seed: int, task: Task, answer: Answer) -> Review:
    episodes = program_episodes(task, answer, solver)
    return Review(episodes, nearest_miss(task, seed, answer, key, solver.replay))


def write_answers(
    out: RunFolder,
    name: str,
    tasks: Sequence[Task],
    key: AnswerKey,
    answers: Mapping[int, Answers],
    solver: Any,
    played: Mapping[int, Table],
    changed: str = "",
) -> None:
    """Each seed's submission and gallery, and any programs."""
    programs, misses = list[Row](), list[Row]()
    for seed, own in answers.items():
        reviews = [own[x.name].review or review(solver, key, seed, x, own[x.name]) for x in tasks]
        programs += (row for x in tasks for row in rows_of(x.name, seed, own[x.name], key))
        misses += (each.miss for each in reviews if each.miss)
        if any(task.tests for task in tasks):
            later, scores = seed != min(answers), played[seed].per_task if played else {}
            names = f"{name}, seed {seed}", f"_seed{seed}" * later
            episodes = [each.episodes for each in reviews]
            page = gallery_page(*names, tasks, key, own, episodes, solver, scores, changed)
            submitted = submission(tasks, grids_of(tasks, own))
            out.write_answers(seed if later else None, submitted, page)
    for file, rows in zip(PROGRAM_FILES, (programs, misses), strict=True):
        if all(row["program"] is None for row in programs):
            (out.path / file).unlink(missing_ok=True)  # It would be of earlier answers.
            continue
        with writing(path := out.path / file):
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
