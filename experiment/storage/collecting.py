"""Finds run folders and puts their seeds in groups, with a note for whatever is left out."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from arcbase.analysis.comparison import Group
from arcbase.envs import InputError
from arcbase.envs.errors import near_matches
from arcbase.envs.settings import flatten
from arcbase.experiment.storage.run_folder import RunFolder, is_free
from arcbase.experiment.storage.sweep_folder import SweepFolder

_DEFAULT_METRICS = "test_accuracy", "accuracy", "episode_return"  # the first that a run has


def collect(paths: Sequence[Path], metric: str | None) -> tuple[list[Group], list[str]]:
    notes: list[str] = []
    groups: dict[str, Group] = {}
    for path in dict.fromkeys(run.resolve() for given in paths for run in _runs(given, notes)):
        folder = RunFolder(path)
        try:
            record = folder.record()
            if not record["finished"]:
                notes.append(f"Unfinished, and left out: {path}")
                continue
            config, summary, curves = folder.config(), folder.summary(), folder.metrics()
        except InputError as error:
            notes.append(f"Left out: {error}")
            continue
        new = _group(config, record, summary, metric)
        group = groups.setdefault(json.dumps([new.settings, new.step], sort_keys=True), new)
        for name, tasks in summary["per_seed_and_task"].items():
            if (seed := int(name)) in group.by_seed:
                notes.append(f"Left out for repeating seed {seed} of another run: {path}")
                continue
            group.by_seed[seed] = {task: scores.get(group.metric) for task, scores in tasks.items()}
            group.curves += [row for row in curves if row["seed"] == seed]
    return list(groups.values()), notes


def _runs(path: Path, notes: list[str]) -> Iterator[Path]:
    """Plain files are passed over, since `outputs/sweep/*` names some."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if RunFolder(path).holds_run():
        yield path
    elif path.is_dir():
        sweep = SweepFolder(path)
        failures = sweep.failures()
        for job in dict.fromkeys([*sweep.jobs(), *failures]):
            if job in failures:
                notes.append(f"Failed: {path / job}: {failures[job].strip().splitlines()[-1]}")
            elif not RunFolder(path / job).holds_run():
                notes.append(f"Missing: {path / job}")
        for child in sorted(path.iterdir()):
            if child.is_dir() and not child.name.startswith("."):
                yield from _runs(child, notes)


def _group(config: Any, record: Any, summary: Any, metric: str | None) -> Group:
    known = next(iter(summary["per_seed"].values()))
    if metric is None:
        metric = next(name for name in _DEFAULT_METRICS if known.get(name) is not None)
    elif metric not in known and not metric.startswith("test_accuracy"):
        raise InputError(f"The runs have no metric '{metric}'.{near_matches(metric, known)}")
    settings = {
        key: value
        for key, value in flatten(config)
        if not is_free(key) and key not in ("arch.seed", "arch.num_seeds")
    }
    # Two runs of one config may still differ: in their task files, or because one was extended.
    settings |= record["data"] | {"planned_updates": record["planned_updates"]}
    outside_arc = config["env"]["name"], config["env"].get("id"), *summary["per_task"]
    problem = record["data"].get("evaluation_task_hash") or outside_arc
    return Group(settings, summary.get("answer_shown"), summary["step"], metric, problem)
