"""Turns SIGTERM and Ctrl-C into a request that the run honours between updates.

So too SIGUSR2, if submitit is listening for it to queue the job again. It hears once we have saved.
After a SIGTERM that was SLURM's pre-emption, we queue the job again ourselves.
"""

import signal
import sys
from typing import Any

from arcbase.experiment.training.slurm import requeue_if_preempted


class StopRequest:
    """Listens while it is entered."""

    class Stopped(SystemExit):
        """Not an Exception, so that a sweep stops too instead of going on to its next job."""

    def __init__(self) -> None:
        self.asked = 0  # the signal's number
        self._requeue = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> None:
        numbers = [signal.SIGINT, signal.SIGTERM]
        numbers += [signal.SIGUSR2] if callable(signal.getsignal(signal.SIGUSR2)) else []
        self._previous = {number: signal.signal(number, self._note) for number in numbers}

    def __exit__(self, failure: type | None, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self._requeue:
            signal.raise_signal(signal.SIGUSR2)
        elif failure is self.Stopped and self.asked == signal.SIGTERM:
            requeue_if_preempted()

    def check(self, step: int) -> None:
        if self.asked:
            print(
                f"Saving at step {step:,} and stopping. The same run_dir resumes.", file=sys.stderr
            )
            raise self.Stopped(128 + self.asked)

    def _note(self, number: int, _: Any) -> None:
        # A repeat changes nothing: a terminal and a launcher may both deliver one Ctrl-C.
        self.asked = number
        self._requeue |= number == signal.SIGUSR2
