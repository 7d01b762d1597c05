"""Runs plain Python in other processes, so that it uses every core."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_num_processes = ContextVar("num_processes", default=1)
_FEW = 8  # So few calls take less time than starting the processes.


def on_own_core[T](function: Callable[..., T], *args: Any) -> T:
    """Calls it in another process, since threads of plain Python take turns on one core."""
    if (count := _num_processes.get()) == 1:
        return function(*args)
    from joblib.externals.loky import get_reusable_executor  # Few runs need it.

    return get_reusable_executor(count).submit(function, *args).result()


@contextmanager
def sharing_cores(count: int) -> Iterator[None]:
    """For each of so many threads that call `on_own_core`."""
    token = _num_processes.set(count)
    try:
        yield
    finally:
        _num_processes.reset(token)


def on_every_core[A, T](function: Callable[[A], T], given: Sequence[A]) -> list[T]:
    from joblib.externals.loky import cpu_count, get_reusable_executor

    if cpu_count() == 1 or len(given) <= _FEW:
        return [*map(function, given)]
    return [*get_reusable_executor(cpu_count()).map(function, given)]
