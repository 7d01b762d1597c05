"""Turns SIGTERM and Ctrl-C into a request that the run honours between updates."""

import signal
import sys
from typing import Any


class StopRequest:
    """Listens while it is entered."""

    class Stopped(SystemExit):
        """Not an Exception, so that a sweep stops too instead of going on to its next job."""

    def __init__(self) -> None:
        self.asked = 0  # the signal's number
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> None:
        self._previous = {n: signal.signal(n, self._note) for n in (signal.SIGINT, signal.SIGTERM)}

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def check(self, step: int) -> None:
        if self.asked:
            print(
                f"Saving at step {step:,} and stopping. The same run_dir resumes.", file=sys.stderr
            )
            raise self.Stopped(128 + self.asked)

    def _note(self, number: int, _: Any) -> None:
        # A repeat changes nothing: a terminal and a launcher may both deliver one Ctrl-C.
        self.asked = number
