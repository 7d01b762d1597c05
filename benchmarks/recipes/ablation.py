"""What each ingredient of experiment=heldout adds, on the two development sets, with seed 0.

Painters learn apart from each other, so one training serves every row: a row takes some out of the
vote, or searches for the programs again.
"""

import tempfile
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from measuring import Row, per_task_scores

from arcbase.envs.tasks.drawing import live
from arcbase.envs.tasks.files import Task, padded
from arcbase.experiment.answering.contamination import TrainedOn
from arcbase.experiment.answering.scorer import AnswerKey
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.launch.prepare import prepare
from arcbase.experiment.launch.process import command
from arcbase.experiment.launch.run import run
from arcbase.experiment.storage.run_folder import RunFolder
from arcbase.experiment.training.snapshots import load_params
from arcbase.solvers.programs.search import ProgramSearch
from arcbase.solvers.programs.storing import program_candidates
from arcbase.solvers.vote import Vote
from recipes.runs import QUIET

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


def painter_variants(agent: Vote) -> Iterator[tuple[str, np.ndarray]]:
    """Each row's name, and which members vote: bool[members, 1]."""
    names = ["rule lists"]
    names += [m.painter.__name__ + " with symmetries" * m.symmetries for m in agent.networks]
    places = np.arange(len(names))[:, None]
    yield "The whole vote", places >= 0
    yield "Without painters", places < 0
    for place, name in enumerate(names):
        yield f"Without {name}", places != place


def attempts(agent: Vote, params: Any, task: Task) -> Iterator[tuple[str, list]]:
    """Each row's two grids for each test input."""
    canvas, given = agent.spec.observation_space.shape[0], [pair.input for pair in task.tests]
    inputs = np.array([padded(grid, canvas) for grid in given])
    agent, _ = agent.for_inputs(params, given)
    pairs: Any = task.demonstrations

    def searched(change: dict[str, Any] | None) -> tuple[np.ndarray, np.ndarray]:
        assert agent.programs is not None
        search = ProgramSearch(**agent.programs.model_dump() | (change or {}))
        return program_candidates([] if change is None else search(pairs, 0), given, canvas)

    def answered(found: tuple[np.ndarray, np.ndarray], voting: Any) -> list:
        own = params | {"weights": params["weights"] * voting}
        each = (_best_two(agent, own, *one) for one in zip(inputs, *found, strict=True))
        return [[*map(live, np.asarray(two))] for two in each]

    found = searched({})
    yield from ((name, answered(found, voting)) for name, voting in painter_variants(agent))
    yield from ((name, answered(searched(change), True)) for name, change in SEARCHES.items())


@jax.jit
def _best_two(agent: Vote, params: Any, grid: Any, made: Any, bits: Any) -> Any:
    painted, shares = agent.painted_candidates(params, grid[None, ..., None].repeat(2, -1))
    return agent.best_two(made, bits, painted[0], shares[0])


def ablate(path: str) -> Iterator[Row]:
    folder = RunFolder.existing(path)
    setup = prepare(folder.config())
    agent, tasks = setup.evaluator.for_tests.agent, setup.scenarios.evaluation
    assert isinstance(agent, Vote)
    (params,), key = load_params(setup.parts, folder)[1], AnswerKey(tasks, TrainedOn.stored(folder))
    rows: dict[str, Any] = {}
    for place, task in enumerate(tasks):
        for name, own in attempts(agent, jax.tree.map(itemgetter(place), params), task):
            rows.setdefault(name, {})[task.name] = own
    for name, own in rows.items():
        yield {"variant": name, "seed": 0, **per_task_scores(key.by_task(own))}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as parent, command():
        for name in SETS:
            own = f"env.scenario.name={name}", f"run_dir='{parent}/{name}'"
            run(load_config(["experiment=heldout", *own, *QUIET]))
            yield from (row | {"scenario": name} for row in ablate(f"{parent}/{name}"))
