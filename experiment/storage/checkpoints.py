"""Orbax checkpoints of named host arrays, written in the background and checked when read.

Orbax restores a file with a changed byte without complaint, so each checkpoint lists the SHA-256
of its files, and gets its final name only once that list is on disk.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from arcbase.compat.stored import with_new_names
from arcbase.envs import InputError
from arcbase.experiment.errors import cannot_write, warn
from arcbase.experiment.storage.run_folder import RunFolder

type Arrays = dict[str, np.ndarray]


class Saved(NamedTuple):
    step: int
    arrays: Arrays


def to_arrays(tree: Any) -> Arrays:
    """Host copies of a pytree's leaves, by path: they outlive donation, and name no device."""
    return {_name(path): np.array(leaf) for path, leaf in jax.tree.leaves_with_path(tree)}


def from_arrays[T](like: T, arrays: Arrays, source: Path) -> T:
    """The pytree of `like`'s structure and shapes."""

    def leaf(path: Any, wanted: Any) -> np.ndarray:
        found = arrays.get(_name(path))
        if found is None or found.shape != wanted.shape:
            there = "missing" if found is None else found.shape
            raise InputError(
                f"The checkpoint in {source} does not fit this config: {_name(path)} is {there} "
                f"there and {wanted.shape} here. The network, action mode, operations and "
                "channels must be the same, and with a flat head the canvas too."
            )
        return found

    return jax.tree.map_with_path(leaf, like)


class Checkpoints:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self.path = folder.path / "checkpoints"
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def steps(self) -> list[int]:
        return sorted(int(p.name) for p in self.path.glob("*") if p.name.isdecimal())

    def best(self) -> int | None:
        """The kept step with the best evaluation on demonstration pairs; the latest of equals."""
        scores: dict[int, list[tuple[float, float]]] = {step: [] for step in self.steps()}
        for row in self._folder.metrics():
            scores.get(row["step"], []).append((row.get("accuracy", 0), row["episode_return"]))
        ranked = [(*np.mean(rows, 0), step) for step, rows in scores.items() if rows]
        return max(ranked)[-1] if ranked else None

    def save(self, step: int, arrays: Arrays, keep: int) -> None:
        """Returns at once, unless the previous one is still being written."""
        self.wait()
        self._writing = self._writer.submit(self._write, step, arrays, keep)

    def wait(self) -> None:
        """Waits for the checkpoint being written, and raises if writing it failed."""
        writing, self._writing = self._writing, None
        if writing is not None:
            writing.result()

    def check(self) -> None:
        if self._writing is not None and self._writing.done():
            self.wait()

    def load(self, step: int | None = None) -> Saved | None:
        """That step, or else the newest intact one; None if there are none at all."""
        steps = self.steps()
        if step is not None and step not in steps:
            raise InputError(f"{self.path} has no step {step}; it has {steps}.")
        for candidate in reversed(steps) if step is None else [step]:
            path = self.path / str(candidate)
            if _intact(path):
                with _orbax() as orbax:
                    return Saved(candidate, with_new_names(orbax.restore(path / "state")))
            warn(f"The checkpoint {path} is damaged, so it is passed over.")
        if steps:
            raise InputError(f"{self.path} has no intact checkpoint to use.")
        return None

    def discard_after(self, step: int) -> None:
        """Clears away unfinished checkpoints, and the damaged ones that `load` passed over."""
        for path in self.path.glob(".*"):
            shutil.rmtree(path, ignore_errors=True)
        for later in self.steps():
            if later > step:
                self._remove(later)

    def _write(self, step: int, arrays: Arrays, keep: int) -> None:
        draft = self.path / f".{step}.tmp"
        try:
            draft.mkdir(parents=True)
            _try_room(draft, arrays)
            with _orbax() as orbax:
                orbax.save(draft / "state", arrays)
            (draft / "sha256.json").write_text(json.dumps(_digests(draft)))
            for path in draft.rglob("*"):
                _sync(path)
            draft.rename(self.path / str(step))
            _sync(self.path)
        except (OSError, ValueError) as error:  # TensorStore's is a ValueError.
            shutil.rmtree(draft, ignore_errors=True)
            reason = getattr(error, "strerror", None) or error
            raise cannot_write(self.path / str(step), reason) from error
        best = self.best()
        for old in self.steps()[:-keep]:
            if old != best:
                self._remove(old)

    def _remove(self, step: int) -> None:
        # Renamed first, so that a kill never leaves half a checkpoint under a real name.
        shutil.rmtree((self.path / str(step)).rename(self.path / f".{step}.old"))


def _orbax() -> Any:
    import orbax.checkpoint as ocp  # Slow to import, and not needed to refuse a bad config.

    # Only this process takes part, so Orbax must not wait for the others.
    me = jax.process_index()
    alone: Any = {"multiprocessing_options": ocp.options.MultiprocessingOptions(me, {me})}
    # With OCDBT, a path that has [brackets] silently gives a checkpoint that cannot be read.
    return ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_ocdbt=False, **alone), **alone)


def _try_room(folder: Path, arrays: Arrays) -> None:
    """Meets a full disk or quota before Orbax does, which prints a traceback for every array."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(bytes(sum(array.nbytes + 16_384 for array in arrays.values())))  # with folders


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".").replace("/", ".")


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _digests(path: Path) -> dict[str, str]:
    files = (file for file in sorted((path / "state").rglob("*")) if file.is_file())
    return {str(file.relative_to(path)): _digest(file) for file in files}


def _intact(path: Path) -> bool:
    try:
        listed: Mapping[str, str] = json.loads((path / "sha256.json").read_bytes())
        return bool(listed) and all(_digest(path / name) == listed[name] for name in listed)
    except (OSError, ValueError):
        return False


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
