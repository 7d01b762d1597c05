"""Runs plain Python in other processes, so that it uses every core."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_process: ContextVar[Any] = ContextVar("process", default=None)
_idle: list[Any] = []  # Each one's process ends after a while, and starts again when it is needed.
_FEW = 8  # So few calls take less time than starting the processes.


def on_own_core[T](function: Callable[..., T], *args: Any) -> T:
    """Calls it in another process, since threads of plain Python take turns on one core."""
    process = _process.get()
    return process.submit(function, *args).result() if process else function(*args)


@contextmanager
def own_process() -> Iterator[None]:
    """All of this block's `on_own_core` go to one process, which may remember earlier results."""
    from joblib.externals.loky import ProcessPoolExecutor  # Few runs need it.

    try:
        process = _idle.pop()
    except IndexError:
        process = ProcessPoolExecutor(1, timeout=10, env={"OMP_NUM_THREADS": "1"})
    token = _process.set(process)
    try:
        yield
        _idle.append(process)  # After a failure it may be broken.
    finally:
        _process.reset(token)


def on_every_core[A, T](function: Callable[[A], T], given: Sequence[A]) -> list[T]:
    from joblib.externals.loky import cpu_count, get_reusable_executor

    if cpu_count() == 1 or len(given) <= _FEW:
        return [*map(function, given)]
    return [*get_reusable_executor(cpu_count()).map(function, given)]
