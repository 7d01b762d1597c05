"""Shares one machine's cores and GPUs among jobs that run side by side.

The parent makes a plan, which its children inherit. Each child locks one share for its lifetime.
"""

import fcntl
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any

_PLAN = "ARCBASE_SHARES"

type Share = dict[str, Any]


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def divide(cores: Sequence[int], gpus: Sequence[str], count: int) -> list[Share]:
    """Equal parts, since the number of threads and devices changes how sums are rounded."""

    def part(things: Sequence[Any], index: int) -> list[Any]:
        size = max(1, len(things) // count)
        start = index * size % max(1, len(things))
        return list(things[start : start + size])

    crowded = 0 < len(gpus) < count
    return [
        {"cores": part(cores, i), "gpus": part(gpus, i), "crowded": crowded} for i in range(count)
    ]


@contextmanager
def sharing(count: int, folder: Path) -> Iterator[None]:
    """Processes started within this block can each `take_share`. The locks go in `folder`."""
    plan = {"folder": str(folder.resolve()), "shares": divide(usable_cores(), _gpus(), count)}
    os.environ[_PLAN] = json.dumps(plan | {"parent": os.getpid()})
    try:
        yield
    finally:
        del os.environ[_PLAN]


def take_share() -> None:
    """Before the first use of a device. Waits if all shares are taken."""
    if _PLAN in os.environ and json.loads(os.environ[_PLAN])["parent"] != os.getpid():
        _take(os.environ[_PLAN])


@cache  # which also keeps the lock's file open
def _take(text: str) -> IO[str]:
    plan = json.loads(text)
    folder = Path(plan["folder"], ".shares")
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        for index, share in enumerate(plan["shares"]):
            lock = (folder / f"{plan['parent']}-{index}").open("a")
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _confine(share)
                return lock
            lock.close()
        time.sleep(0.2)


def _confine(share: Share) -> None:
    if hasattr(os, "sched_setaffinity"):  # macOS cannot pin a process.
        os.sched_setaffinity(0, share["cores"])
    if share["gpus"]:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(share["gpus"])
    if share["crowded"]:  # JAX would otherwise reserve most of a GPU for the first job.
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def _gpus() -> list[str]:
    """Found without JAX, which would take them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in visible.split(",") if gpu]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return [] if listing.returncode else listing.stdout.split()
