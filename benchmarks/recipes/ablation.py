"""What each ingredient of experiment=heldout adds, on the two development sets, with seed 0.

Painters learn apart from each other, so one training serves every row: a row takes some out of the
vote, or searches for the programs again.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from measuring import Row, per_task_scores

from arcbase.envs.tasks.attempts import Attempt
from arcbase.envs.tasks.files import Task
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.answering.loop import seed_for
from arcbase.experiment.answering.scorer import AnswerKey, different_grids
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.process import command
from arcbase.solvers.vote import Vote

SETS = "Mini-dev", "AGI1-dev"
SEARCHES: dict[str, dict[str, Any] | None] = {
    "Without programs": None,
    "Without features of cells": {"without": ("position", "neighbours", "distances", "lines")},
    "Without objects": {"without": ("regions", "shapes", "objects", "colours", "panels")},
    "Without symmetries and repeats": {"without": ("orientations", "symmetries")},
    "Without moves and copies": {"without": ("moves", "copies")},
    "Without lookup tables": {"lookups": False},
    "With one stage only": {"stages": 1},
    "With the likeliest view only": {"views": 1},
}


def variants(vote: Vote, task: Task) -> Iterator[tuple[str, list[Attempt]]]:
    """Each row's name, and its attempts at the task."""
    assert vote.programs is not None
    seed = seed_for(task, 0)
    found, panel = vote.search(task, seed), vote.train(task, seed)
    yield "The whole vote", vote.attempts(task, found, panel)
    yield "Without painters", vote.attempts(task, found, None)

    names = ["rule lists"]
    names += [m.painter.__name__ + " with symmetries" * m.symmetries for m in vote.networks]
    for name, member in zip(names, vote.members, strict=True):
        others = panel and panel._replace(voters=[x for x in panel.voters if x.member != member])
        yield f"Without {name}", vote.attempts(task, found, others)
    for name, change in SEARCHES.items():
        programs = vote.programs.model_copy(update=change) if change else None
        yield name, vote.attempts(task, replace(vote, programs=programs).search(task, seed), panel)


def ablate(*overrides: str) -> Iterator[Row]:
    setup = prepare(load_config(["experiment=heldout", *overrides]))
    tasks, grids = setup.scored.tasks, dict[str, Any]()
    for task in tasks:
        for name, attempts in variants(setup.solver, task.without_test_outputs()):
            grids.setdefault(name, {})[task.name] = different_grids(task, attempts)
    key = AnswerKey(tasks, TrainedOn.gathered((), None))
    for name, own in grids.items():
        yield {"variant": name, "seed": 0, **per_task_scores(key.by_task(own))}


def rows() -> Iterator[Row]:
    with command():
        for name in SETS:
            yield from (row | {"scenario": name} for row in ablate(f"env.scenario.name={name}"))
