"""Runs the training command as a user would, and keeps measurements in results/.

As a script it keeps the `rows()` of a module: python -m measuring MODULE TABLE FOLDER.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from arcbase.experiment.storage.provenance import provenance

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
TEST_SCORES = "test_accuracy", "test_accuracy_2"

type Row = dict[str, Any]


def measure_run(overrides: list[str], others: Sequence[str] = ()) -> Row:
    """The training command's summary, with the whole process's seconds and memory.

    It has the bundled tasks, and no compiled programs. Afterwards its policy is evaluated on the
    `others` scenarios.
    """
    with tempfile.TemporaryDirectory() as scratch:
        run, scores = Path(scratch, "run"), Path(scratch, "scores.json")
        environment = {k: v for k, v in os.environ.items() if k != "ARCBASE_DATA"}
        environment["JAX_COMPILATION_CACHE_DIR"] = f"{scratch}/cache"
        environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"  # as by default
        training = [sys.executable, f"{ROOT}/run_experiment.py", *overrides, f"run_dir={run}"]
        began = time.monotonic()
        process = subprocess.Popen(training, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        if status:
            sys.exit(f"The run failed: {' '.join(overrides)}")
        summary = json.loads((run / "summary.json").read_bytes())
        for name in others:
            command = [Path(sys.executable).with_name("arcbase-evaluate"), run]
            subprocess.run([*command, f"env.scenario.name={name}", f"--json={scores}"], check=True)
            summary[name] = json.loads(scores.read_bytes())["accuracy"]
    return summary | {"seconds": seconds, "peak_mb": peak_mb(usage)}


def peak_mb(usage: Any) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def per_task_scores(tasks: Mapping[str, Row], names: Sequence[str] = TEST_SCORES) -> Row:
    """Those of the metrics that the tasks have, as lists in the scenario's order."""
    known = (name for name in names if all(name in task for task in tasks.values()))
    return {name: [task[name] for task in tasks.values()] for name in known}


def read_rows(name: str, folder: Path = RESULTS) -> list[Row]:
    path = folder / f"{name}.jsonl"
    return [*map(json.loads, path.read_text().splitlines())] if path.exists() else []


def write_rows(name: str, rows: list[Row], folder: Path) -> None:
    draft = folder / f".{name}.tmp"
    draft.write_text("".join(json.dumps(row) + "\n" for row in rows))
    draft.replace(folder / f"{name}.jsonl")


def origin(summary: Row | None = None) -> Row:
    """The commit and hardware of a run's summary, or else of this process."""
    facts = summary or provenance()
    return {key: facts[key] for key in ("git_commit", "hardware")}


if __name__ == "__main__":
    module, table, folder = sys.argv[1:]
    write_rows(table, [row | origin() for row in import_module(module).rows()], Path(folder))
