"""An outside agent's calls, saved as each returns, so that none is paid for twice."""

import json
import os
import threading
from pathlib import Path
from typing import Any

from arcbase.envs import InputError

type Call = tuple[str, int, int, int]  # the task, its test input, the attempt and the step
_FIELDS = "task", "test", "attempt", "step"


class Transcript:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        path.touch()
        whole = (content := path.read_bytes()).rfind(b"\n") + 1  # A kill may cut the last line.
        try:
            rows = [*map(json.loads, content[:whole].splitlines())]
            self.replies = {tuple(row[name] for name in _FIELDS): row["reply"] for row in rows}
        except (ValueError, LookupError, TypeError):
            raise InputError(f"Cannot read {path}: it is damaged, or not arcbase's.") from None
        os.truncate(path, whole)

    def add(self, call: Call, observation: str, reply: Any) -> Any:
        """Returns the reply as it will be read next time."""
        row = dict(zip(_FIELDS, call, strict=True)) | {"observation": observation, "reply": reply}
        line = json.dumps(row, default=lambda x: x.tolist() if hasattr(x, "tolist") else str(x))
        with self._lock, self._path.open("a") as file:
            file.write(line + "\n")
        return json.loads(line)["reply"]
