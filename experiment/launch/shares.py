"""Shares one machine's cores and GPUs among jobs that run side by side.

The parent divides them, and its children inherit that. Each child holds one share for its lifetime.
"""

import fcntl
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

_DIVISION = "ARCBASE_SHARES"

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

    on_a_gpu = -(-count // len(gpus)) if gpus else 1
    return [
        {"cores": part(cores, i), "gpus": part(gpus, i), "on_a_gpu": on_a_gpu} for i in range(count)
    ]


@contextmanager
def sharing(count: int) -> Iterator[None]:
    """Processes started within this block can each `take_share`."""
    # A cluster's shared disk, where TMPDIR may be too, can lack `flock`. Jobs may outlive us.
    locks = tempfile.mkdtemp(prefix="arcbase-shares-", dir="/tmp")
    shares = divide(usable_cores(), _gpus(), count)
    division = {"parent": os.getpid(), "locks": locks, "shares": shares}
    outer, os.environ[_DIVISION] = os.environ.get(_DIVISION, ""), json.dumps(division)
    try:
        yield
    finally:
        os.environ[_DIVISION] = outer


def take_share() -> None:
    """Before the first use of a device. Waits if all shares are taken."""
    if os.environ.get(_DIVISION) and json.loads(os.environ[_DIVISION])["parent"] != os.getpid():
        _take(os.environ[_DIVISION])


@cache
def _take(text: str) -> None:
    division = json.loads(text)
    # They are never closed, so a lock lasts as long as its process.
    locks = [
        os.open(f"{division['locks']}/{i}", os.O_CREAT) for i, _ in enumerate(division["shares"])
    ]
    for lock, share in itertools.cycle(zip(locks, division["shares"], strict=True)):
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return _confine(share)
        time.sleep(0.02)


def _confine(share: Share) -> None:
    if hasattr(os, "sched_setaffinity"):  # macOS cannot pin a process.
        os.sched_setaffinity(0, share["cores"])
    if share["gpus"]:
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(share["gpus"])
    if share["on_a_gpu"] > 1:  # Each job would otherwise reserve, and plan on, most of the memory.
        deprecated = os.environ.pop("XLA_PYTHON_CLIENT_MEM_FRACTION", "")  # JAX refuses both.
        whole = float(os.environ.get("XLA_CLIENT_MEM_FRACTION") or deprecated or 0.75)
        os.environ["XLA_CLIENT_MEM_FRACTION"] = str(whole / share["on_a_gpu"])


def _gpus() -> list[str]:
    """Found without JAX, which would take them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in visible.split(",") if gpu]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return [] if listing.returncode else listing.stdout.split()
