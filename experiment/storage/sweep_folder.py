"""A sweep's folder: a run folder for each job, the list of jobs, and why any of them failed."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from arcbase.envs.settings import key_of

_UNNAMED_KEYS = ("run_dir", "logger", "checkpoint", "distributed", "objective")


def job_name(overrides: Sequence[str]) -> str:
    """A folder name for a job of a sweep: its overrides, with a hash if they had to be cut."""
    named = (o for o in overrides if key_of(o).partition(".")[0] not in _UNNAMED_KEYS)
    text = ",".join(sorted(named))
    name = re.sub(r"[^\w.=,+-]", "_", text, flags=re.ASCII)[:150]
    suffix = "" if name == text else f"-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
    return name + suffix or "default"


class SweepFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._list, self._failures = self.path / "jobs.json", self.path / "failures"

    def begin(self, names: Iterable[str]) -> None:
        """Adds to the jobs of earlier launches, whose failures are about to be tried again."""
        self.path.mkdir(parents=True, exist_ok=True)
        draft = self.path / ".jobs.json.tmp"
        draft.write_text(json.dumps(sorted({*self.jobs(), *names}), indent=2) + "\n")
        draft.replace(self._list)
        shutil.rmtree(self._failures, ignore_errors=True)

    def jobs(self) -> list[str]:
        return json.loads(self._list.read_bytes()) if self._list.exists() else []

    def note_failure(self, name: str, reason: str) -> None:
        self._failures.mkdir(exist_ok=True)
        (self._failures / f"{name}.txt").write_text(reason, "utf-8")

    def failures(self) -> dict[str, str]:
        return {path.stem: path.read_text("utf-8") for path in sorted(self._failures.glob("*.txt"))}
