"""Failures of a run that is under way, and warnings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jax.errors import JaxRuntimeError


class RunError(RuntimeError):
    """A run cannot go on. Its folder can still be resumed."""


def cannot_write(path: Path, reason: object) -> RunError:
    return RunError(
        f"Cannot write {path}: {reason}. Earlier checkpoints are intact; "
        "once that is put right, the same command resumes."
    )


@contextmanager
def explained_memory(advice: str) -> Iterator[None]:
    """Turns running out of memory, on the host or on a device, into a RunError."""
    try:
        yield
    except (MemoryError, JaxRuntimeError, ValueError) as error:  # Outside `jit` it is the last.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        said = "RESOURCE_EXHAUSTED" in cause or "out of memory" in cause.lower()
        if not (said or isinstance(error, MemoryError)):
            raise
        raise RunError(f"Out of memory ({cause or 'on the host'}). {advice}") from None


def warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
