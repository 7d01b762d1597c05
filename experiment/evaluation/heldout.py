"""Scores test pairs. No other module of a run reads a test output, and this one only at the end."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from arcbase.analysis.gallery import Entry, gallery_page
from arcbase.envs.arc.environment import ArcEnv
from arcbase.envs.arc.scenarios import load_scenario
from arcbase.envs.arc.task_files import Pair, Task
from arcbase.envs.interface import Environment
from arcbase.experiment.evaluation.episodes import Evaluator
from arcbase.experiment.evaluation.scores import Scoreboard, Scores
from arcbase.experiment.storage.run_folder import RunFolder

type Attempts = dict[str, list[list[np.ndarray]]]  # by task: for each test input, two grids


def fingerprint(pair: Pair) -> str:
    content = json.dumps([grid.tolist() for grid in pair if grid is not None])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def training_pairs(env: Environment, init_from: str | None) -> set[str]:
    """Those of `init_from` are copied, so that the check outlives that folder."""
    tasks = env.tasks if isinstance(env, ArcEnv) else ()
    inherited = set() if init_from is None else RunFolder.existing(init_from).training_pairs()
    return inherited | {fingerprint(pair) for task in tasks for pair in task.demonstrations}


def score_test_pairs(
    evaluator: Evaluator,
    params: Mapping[int, Any],
    boards: Mapping[int, Scoreboard],
    trained_on: set[str],
    out: RunFolder | None,
) -> dict[str, Any]:
    """Adds the scores to each seed's board, writes its answers in `out`, and says what counted."""
    env = evaluator.env.unwrapped
    if not isinstance(env, ArcEnv) or env.channels.answer_grid or not evaluator.scenario:
        return {}
    attempts = {seed: _attempts(evaluator, env, own, seed) for seed, own in params.items()}

    tasks = load_scenario(evaluator.scenario)
    tests = [(task.name, pair) for task in tasks for pair in task.tests]
    known = [(name, pair, pair.output) for name, pair in tests if pair.output is not None]
    scored = [(name, output) for name, pair, output in known if _counts(pair, trained_on)]
    for seed, answers in attempts.items():
        if scored:
            boards[seed].test_scores = {t.name: _scores(t, answers, trained_on) for t in tasks}
        if out is not None and tests:
            page = _gallery(tasks, answers, trained_on)
            out.write_answers(None if seed == min(params) else seed, _submission(answers), page)
    report = {
        "total": len(tests),
        "scored": len(scored),
        "without_output": [name for name, pair in tests if pair.output is None],
        "contaminated": [name for name, pair, _ in known if not _counts(pair, trained_on)],
        "too_large": [name for name, output in scored if max(output.shape) > env.layout.n],
    }
    return {"test_pairs": report}


def _attempts(evaluator: Evaluator, env: ArcEnv, params: Any, seed: int) -> Attempts:
    """The grids on which a greedy episode ends, and a second, sampled one."""
    names = env.test_names()
    indices = len(env.episode_names()) + np.arange(len(names))

    def final_grids(greedy: bool) -> list[np.ndarray]:
        grids = []
        for batch in evaluator.play_these(params, seed, indices, names, greedy):
            ends = np.arange(len(batch.reward)), batch.metrics["episode_length"]
            grids += [g[g[:, 0] >= 0][:, g[0] >= 0] for g in batch.observation[ends][..., 0]]
        return grids

    attempts: Attempts = {task.name: [] for task in env.tasks}
    for name, *two in zip(names, final_grids(True), final_grids(False), strict=True):
        attempts[name].append(two)
    return attempts


def _counts(pair: Pair, trained_on: set[str]) -> bool:
    return pair.output is not None and fingerprint(pair) not in trained_on


def _hits(pair: Pair, two: Sequence[np.ndarray]) -> list[bool]:
    return [pair.output is not None and np.array_equal(grid, pair.output) for grid in two]


def _scores(task: Task, attempts: Attempts, trained_on: set[str]) -> Scores:
    """The share of the task's test inputs that are answered exactly, as the ARC Prize counts."""
    answered = zip(task.tests, attempts[task.name], strict=True)
    hits = [_hits(pair, two) for pair, two in answered if _counts(pair, trained_on)]
    return {
        name: sum(any(two[:allowed]) for two in hits) / len(hits) if hits else None
        for name, allowed in (("test_accuracy", 1), ("test_accuracy_2", 2))
    }


def _submission(attempts: Attempts) -> str:
    def entry(two: list[np.ndarray]) -> dict[str, Any]:
        return {f"attempt_{number}": grid.tolist() for number, grid in enumerate(two, 1)}

    return json.dumps({name: [*map(entry, tests)] for name, tests in attempts.items()}) + "\n"


def _gallery(tasks: Sequence[Task], attempts: Attempts, trained_on: set[str]) -> str:
    def verdict(pair: Pair, two: list[np.ndarray]) -> str:
        if not _counts(pair, trained_on):
            return "unknown" if pair.output is None else "contaminated"
        first, second = _hits(pair, two)
        return "right" if first else "second attempt" if second else "wrong"

    entries = []
    for task in tasks:
        answered = zip(task.tests, attempts[task.name], strict=True)
        tests = [(pair.input, *two, pair.output, verdict(pair, two)) for pair, two in answered]
        entries.append(Entry(task.name, task.demonstrations, tests))
    return gallery_page(entries)
