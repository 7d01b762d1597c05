"""Whole commands beside the last release's. The two take turns, from a cold cache and a warm."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from measuring import ROOT, Row, measure_run

from arcbase.envs.tasks.scenarios import Scenario, load_scenario
from arcbase.experiment.commands.tasks import write_tasks

RELEASE = "3f38749"
# By overrides: how many seeds, and whether each is run a second time with its cache.
CASES = {"": (3, True), "env.scenario.name=AGI1-train": (1, False), "agent=dqn": (3, False)}


def measure(overrides: str, seed: int, again: bool, source: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        for start in ("cold", "warm")[: 1 + again]:
            summary = measure_run([*overrides.split(), f"arch.seed={seed}"], (), source, cache)
            kept = "seconds", "steps_per_second", "peak_mb", "accuracy"
            row = {"overrides": overrides, "side": RELEASE if source else "now", "start": start}
            yield row | {"seed": seed} | {key: summary[key] for key in kept}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        release, task = Path(scratch, "release"), Path(scratch, "task")
        install = ["uv", "pip", "install", "-q", "--no-deps", "--compile-bytecode"]
        packages = f"arcbase @ git+file://{ROOT}@{RELEASE}", "arcle==0.2.6"
        subprocess.check_call([*install, *packages, "--python", sys.executable, "-t", release])
        for overrides, (seeds, again) in CASES.items():
            for seed, source in product(range(seeds), (release, None)):
                yield from measure(overrides, seed, again, source)
        write_tasks(load_scenario(Scenario(name="AGI1-4258a5f9")), task)
        own = f"experiment=task_policy env.scenario.name=Custom env.scenario.path={task}"
        yield from (row | {"overrides": own.split()[0]} for row in measure(own, 0, True, None))
