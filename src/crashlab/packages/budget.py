"""The time that is left for slow work."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(Exception):
    """The budget is spent, or the user pressed Ctrl-C."""


class Budget:
    """The time left for all of the work. Any thread can end it."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = seconds
        self._deadline = time.monotonic() + seconds

    def end(self) -> None:
        self._deadline = -math.inf

    @contextmanager
    def sparing(self, share: float) -> Iterator[None]:
        """The work in this block runs out of time early, and leaves that share of a finite budget."""
        self._deadline -= share * self.seconds
        try:
            yield
        finally:
            self._deadline += share * self.seconds

    @property
    def spent(self) -> bool:
        return time.monotonic() >= self._deadline

    def check(self) -> None:
        if self.spent:
            raise OutOfTime
