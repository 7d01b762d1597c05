"""Whole commands beside the last release's. The two take turns, from a cold cache and a warm."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from measuring import ROOT, Row

from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.commands.tasks import write_tasks


class Case(NamedTuple):
    theirs: str  # the release's overrides
    ours: str
    starts: tuple[str, ...] = "cold", "warm"
    measure: str = "seconds"


RELEASE = "01a8e04"
_TRAIN = "from arcbase.experiment.commands.train import main; main()"
_ONE, _FIFTH = (f"env.scenario.name=Custom env.scenario.path={x}" for x in ("one", "fifth"))
_TASK, _LEARN = f"experiment=task_policy {_ONE}", "env.scenario.name=AGI1-train"
CASES = {
    "The default command": Case("", ""),
    "PPO on `AGI1-train`, until 0.99": Case(_LEARN, _LEARN, ("cold",)),
    "`task_policy` on one task": Case(_TASK, _TASK),
    "`rules_policy` on one task": Case(_TASK, f"experiment=rules_policy {_ONE}"),
    "`rules_policy` on 80 tasks, CPU-seconds": Case(
        f"experiment=heldout {_FIFTH}",
        f"experiment=rules_policy {_FIFTH}",
        ("cold",),
        "cpu_seconds",
    ),
}


def times_of(overrides: str, seed: int, home: Path, cache: str, is_release: bool) -> Row:
    """Until the process ends; or on AGI1-train, until it logs an accuracy of 0.99."""
    run, stops = Path(tempfile.mkdtemp(dir=home), "run"), overrides == _LEARN
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("JAX_", "ARCBASE_"))}
    environment |= {"XDG_CACHE_HOME": cache, "JAX_COMPILATION_CACHE_DIR": f"{cache}/jax"}
    environment |= {"PYTHONPATH": str(home / "release")} if is_release else {}

    def has_learned() -> bool:
        lines = (x for path in run.glob("metrics.jsonl") for x in path.read_text().split("\n")[:-1])
        return any(json.loads(line)["accuracy"] >= 0.99 for line in lines)

    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-c", _TRAIN, *overrides.split(), f"arch.seed={seed}"]
    began, used = time.monotonic(), cpu_seconds()
    with subprocess.Popen([*command, f"run_dir={run}"], cwd=home, env=environment) as process:
        while process.poll() is None and not (stops and has_learned()):
            time.sleep(0.02)
        seconds = time.monotonic() - began
        if process.returncode or (stops and not has_learned()):
            sys.exit(f"The run failed: {overrides}")
        process.kill()
    return {"seconds": seconds, "cpu_seconds": cpu_seconds() - used}


def rows() -> Iterator[Row]:
    runs = {
        (overrides, is_release): case.starts
        for case in CASES.values()
        for overrides, is_release in ((case.theirs, True), (case.ours, False))
    }
    with tempfile.TemporaryDirectory() as scratch:
        _prepare(home := Path(scratch))
        for seed, (overrides, is_release) in product(range(3), runs):
            cache = tempfile.mkdtemp(dir=home)
            for start in runs[overrides, is_release]:
                row = {"overrides": overrides, "is_release": is_release, "start": start}
                yield row | {"seed": seed} | times_of(overrides, seed, home, cache, is_release)


def _prepare(home: Path) -> None:
    """Installs the release, and writes the two folders of tasks."""
    install = ["uv", "pip", "install", "-q", "--no-deps", "--compile-bytecode"]
    packages = f"arcbase @ git+file://{ROOT}@{RELEASE}", "flatbuffers"
    subprocess.check_call([*install, *packages, "--python", sys.executable, "-t", home / "release"])
    train, evaluation = (load_scenario(Scenario(name=f"AGI1-{x}")) for x in ("train", "eval"))
    write_tasks([next(x for x in train if x.tests[0].input.shape == (30, 30))], home / "one")
    write_tasks(evaluation[::5], home / "fifth")
