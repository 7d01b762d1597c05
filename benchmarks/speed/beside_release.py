"""Whole commands beside the last release's. The two take turns, from a cold cache and a warm."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import ROOT, Row, measure_run, origin, write_rows

from arcbase.envs.arc.config import Scenario
from arcbase.envs.arc.scenarios import load_scenario
from arcbase.experiment.commands.tasks import write_tasks

RELEASE = "3f38749"
# By overrides: how many seeds, and whether each is run a second time with its cache.
CASES = {"": (2, True), "env.scenario.name=AGI1-train": (1, False), "agent=dqn": (1, False)}


def measure(overrides: str, seed: int, again: bool, source: Path | None) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        for start in ("cold", "warm")[: 1 + again]:
            summary = measure_run([*overrides.split(), f"arch.seed={seed}"], (), source, cache)
            kept = {
                key: summary[key] for key in ("seconds", "steps_per_second", "peak_mb", "accuracy")
            }
            yield {"side": RELEASE if source else "now", "start": start, "seed": seed} | kept


def main(scratch: Path) -> Iterator[Row]:
    install = (
        "uv",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--compile-bytecode",
        "--python",
        sys.executable,
    )
    packages = f"arcbase @ git+file://{ROOT}@{RELEASE}", "arcle==0.2.6"
    subprocess.run([*install, "--target", scratch / "release", *packages], check=True)
    for overrides, (seeds, again) in CASES.items():
        for seed in range(seeds):
            for source in (scratch / "release", None):
                yield from (
                    {"overrides": overrides} | x for x in measure(overrides, seed, again, source)
                )
    write_tasks(load_scenario(Scenario(name="AGI1-4258a5f9")), scratch / "task")
    own = f"experiment=task_policy env.scenario.name=Custom env.scenario.path={scratch}/task"
    yield from ({"overrides": "experiment=task_policy"} | x for x in measure(own, 0, True, None))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_rows("beside_release", [row | origin() for row in main(Path(folder))])
