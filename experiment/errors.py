"""Failures of a run that is under way, and warnings."""

import sys
from pathlib import Path


class RunError(RuntimeError):
    """A run cannot go on. Its folder can still be resumed."""


def cannot_write(path: Path, reason: object) -> RunError:
    return RunError(
        f"Cannot write {path}: {reason}. Earlier checkpoints are intact; "
        "once there is room, the same command resumes."
    )


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
