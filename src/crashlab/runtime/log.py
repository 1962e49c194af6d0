"""What the runtime says about itself. Its own errors never reach the app."""

from __future__ import annotations

from types import TracebackType

_said: set[str] = set()


def warn_once(topic: str, message: str, error: BaseException | None = None) -> None:
    if topic not in _said:
        _said.add(topic)
        import logging

        logging.getLogger("crashlab").warning("crashlab: %s", message, exc_info=error)


class Shield:
    """A reusable `with` block that logs the first error inside it and swallows them all.

    A hook that runs at every graph step uses `try` with `absorb` instead, which is free until it fails.
    """

    def __init__(self, activity: str) -> None:
        self._activity = activity

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        self.absorb(error)
        return True

    def absorb(self, error: Exception) -> None:
        # An app that is running out of stack or memory hits that limit in our hooks too.
        if not isinstance(error, RecursionError | MemoryError):
            warn_once(self._activity, f"internal error while {self._activity}; the app carries on.", error)
