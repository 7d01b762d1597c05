"""Keeps a second process from training in a folder."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arcbase.envs import InputError
from arcbase.experiment.errors import warn


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Makes the lock file and its folder, and holds it until the block or the process ends."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a")
    except OSError as error:
        raise InputError(
            f"Cannot use {path.parent} as the run folder: {error.filename}: {error.strerror}."
        ) from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is training in {path.parent}.") from None
        except OSError as error:  # Lustre without its flock option, or NFS without a lock daemon
            _sign(path)
            warn(
                f"{path.parent} cannot be locked ({error.strerror}), so nothing keeps another "
                "machine from training there at the same time."
            )
        try:
            yield
        finally:
            with suppress(OSError):
                file.truncate(0)


def _sign(path: Path) -> None:
    """Only a process of this machine can be asked whether it still lives."""
    host, _, pid = path.read_text("utf-8", "replace").partition(" ")
    if host == socket.gethostname() and pid.isdecimal() and _is_another_process(int(pid)):
        raise InputError(
            f"Another process is training in {path.parent}. If process {pid} is not, delete {path}."
        )
    path.write_text(f"{socket.gethostname()} {os.getpid()}", "utf-8")


def _is_another_process(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # Signal 0 sends nothing.
    except (OSError, OverflowError):
        return False
    return pid != os.getpid()
