"""Work that is saved as each piece is done, so that a stopped run does none of it twice."""

import json
import os
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arcbase.envs import InputError
from arcbase.experiment.errors import cannot_write


class Log:
    """A file with a JSON object on each line, which the values of `key_names` tell apart."""

    def __init__(self, path: Path, key_names: Sequence[str], writes: bool = True) -> None:
        """Only the process that holds the folder's lock `writes`."""
        self._writes = writes
        self.path, self._key_names, self._lock = path, key_names, threading.Lock()
        content = path.read_bytes() if path.exists() else b""
        whole = content.rfind(b"\n") + 1  # A kill may cut the last line.
        try:
            rows = [*map(json.loads, content[:whole].splitlines())]
            self.rows = {tuple(row[name] for name in key_names): row for row in rows}
        except (ValueError, LookupError, TypeError):
            raise self.damaged() from None
        if writes and whole < len(content):
            os.truncate(path, whole)

    def damaged(self) -> InputError:
        return InputError(f"Cannot read {self.path}: it is damaged, or not arcbase's.")

    def add(self, key: tuple, values: Mapping[str, Any]) -> None:
        row = dict(zip(self._key_names, key, strict=True)) | dict(values)
        line = json.dumps(row, separators=(",", ":"), default=lambda array: array.tolist())
        self.rows[key] = json.loads(line)
        if not self._writes:
            return
        try:
            with self._lock, self.path.open("a") as file:
                file.write(line + "\n")
        except OSError as error:
            raise cannot_write(self.path, error.strerror) from error


def answer_log(folder: Path, writes: bool = True) -> Log:
    return Log(folder / "answers.jsonl", ("solver", "seed", "task", "task_hash"), writes)


def transcript(folder: Path) -> Log:
    """Of an outside agent's calls."""
    return Log(folder / "transcript.jsonl", ("task", "test", "attempt", "step"))
