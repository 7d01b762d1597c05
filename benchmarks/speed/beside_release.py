"""Training speed, and seconds to learn Mini-all, beside the last release. The two take turns."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import ROOT, Row, measure_run, origin, write_rows

from speed.time_to_solve import SEEDS, SETTINGS, curve

RELEASE = "bdd9463"
# Evaluating all of ARC-AGI-1 would take the release half an hour, and is no part of training speed.
FULL_SIZE = "env.scenario.name=AGI1-train", "evaluation.scenario=AGI1-single_easy"


def measure(release: Path) -> Iterator[Row]:
    sides = {"release": release, "now": None}
    for seed in SEEDS:
        for side, source in sides.items():
            last = curve("agent=ppo", seed, SETTINGS, source=source)["evaluations"][-1]
            yield {"scenario": "Mini-all", "side": side, "seed": seed} | last
    for side, source in sides.items():
        # The release's speed does not depend on how far it has learned, and ours does.
        summary = measure_run(
            [*FULL_SIZE, *["arch.total_timesteps=4096"] * bool(source)], (), source
        )
        kept = {key: summary[key] for key in ("step", "steps_per_second")}
        yield {"scenario": "AGI1-train", "side": side, "seed": 0} | kept


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        install = ["uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable]
        package = f"arcbase @ git+file://{ROOT}@{RELEASE}"
        subprocess.run([*install, "--target", folder, package], check=True)
        write_rows("beside_release", [row | origin() for row in measure(Path(folder))])
