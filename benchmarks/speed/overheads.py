"""What logging and saving cost, and how memory and loading time grow. Takes about 7 minutes."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import jax
from measuring import Row, measure_run, origin, write_random_tasks, write_rows

from arcbase.envs import make
from arcbase.experiment.evaluation import heldout, pictures
from arcbase.experiment.launch import run
from arcbase.experiment.launch.composition import load_config
from arcbase.experiment.loggers.wandb_mirror import WandbMirror
from arcbase.experiment.storage.checkpoints import Checkpoints
from arcbase.experiment.training.loop import Loop

LONG_RUN_STEPS = 4_000_000  # about five minutes on two cores

# Checkpoints are written in a thread beside the training, and are counted in full all the same.
BOOKKEEPING = [
    (Loop, "_save"),
    (Loop, "_log"),
    (Checkpoints, "_write"),
    (heldout, "score_test_pairs"),
    (pictures, "draw"),
    (WandbMirror, "log_results"),
    (WandbMirror, "open"),
    (WandbMirror, "__exit__"),
]


def bookkeeping() -> Row:
    """One long run in this process, with a clock round each call that logs or saves."""
    spent: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            began = time.monotonic()
            result = function(*args)
            spent.append(time.monotonic() - began)
            return result

        return call

    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for owner, name in BOOKKEEPING:
            stack.enter_context(patch.object(owner, name, timed(getattr(owner, name))))
        began = time.monotonic()
        run.run(load_config([*_length(1), f"run_dir={folder}"]))
        return {"whole": time.monotonic() - began, "part": sum(spent)}


def loading_seconds(count: int) -> float:
    """The best of three, for a folder of tasks with four random pairs of 10 × 10 each."""
    with tempfile.TemporaryDirectory() as folder:
        write_random_tasks(folder, count, num_pairs=4, side=10)
        times = []
        for _ in range(3):
            began = time.monotonic()
            jax.block_until_ready(make("Custom", path=folder)[1])
            times.append(time.monotonic() - began)
    return min(times)


def _length(share: float) -> list[str]:
    steps = f"arch.total_timesteps={LONG_RUN_STEPS * share:.0f}"
    return [steps, f"arch.num_evaluation={20 * share:.0f}"]


def main() -> None:
    facts = origin()
    short, long = (measure_run(_length(share))["peak_mb"] for share in (0.05, 0.5))
    clock = bookkeeping()
    rows = {
        "Seconds of a run, and of its logging and saving": (clock["whole"], clock["part"]),
        "Peak MB of a run, and of one ten times as long": (short, long),
        "Seconds to load 400 tasks, and 4,000": (loading_seconds(400), loading_seconds(4000)),
    }
    write_rows("overheads", [{"what": what, "values": two} | facts for what, two in rows.items()])


if __name__ == "__main__":
    main()
