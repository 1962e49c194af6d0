"""Where silent failures and the counts of runs leave the runs that they come from."""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Any

from ..events import Event, closers, observers
from ..stacks import related
from . import Settings

if TYPE_CHECKING:
    from .failures import SilentFailure

_EVENTS_A_MINUTE = 10
_MOST_KINDS = 1000
_MOST_AGENTS = 100
_CRASH_SECONDS = 5.0

_sent: dict[tuple[str, ...], tuple[float, int]] = {}
_held: deque[tuple[float, dict[str, Any] | None, list[SilentFailure]]] = deque(maxlen=100)
_counts: dict[str, list[int]] = {}
# Reentrant, since the garbage collector can end an abandoned run in the middle of anything.
_lock = threading.RLock()


def send(failure: SilentFailure) -> None:
    """A fault in every run of a busy app must not crowd crashes out of the spool."""
    now = time.monotonic()
    since, times = _sent.get(failure.identity, (now, 0))
    if now - since >= 60:
        since, times = now, 0
    if len(_sent) >= _MOST_KINDS:
        _sent.clear()
    _sent[failure.identity] = since, times + 1
    if times < _EVENTS_A_MINUTE and Settings.deliver is not None:
        Settings.deliver(failure)


def hold(failures: list[SilentFailure], error: BaseException | None) -> None:
    """Those of a run that raised are sent only if the app hushes the error up. Else the crash tells all.

    Without an error: the run has reached its limit, and the framework is about to raise that.
    """
    # Its attributes tell an error from others without keeping its frames alive.
    _held.append((time.monotonic() + _CRASH_SECONDS, None if error is None else vars(error), failures))


def _crashed(error: BaseException, mechanism: str, event: Event) -> None:
    from .ledger import is_limit

    reported = {id(vars(each)) for each in related(error)}
    at_limit = any(is_limit(type(each).__name__) for each in related(error))
    for _, attributes, failures in _held.copy():
        if id(attributes) in reported or (attributes is None and at_limit):
            failures.clear()


def release(*, everything: bool = False) -> None:
    with _lock:
        while _held and (everything or _held[0][0] <= time.monotonic()):
            for failure in _held.popleft()[2]:
                send(failure)


def is_holding() -> bool:
    return bool(_held)


def count(agent: str, *, failed: bool) -> None:
    with _lock:
        name = agent if agent in _counts or len(_counts) < _MOST_AGENTS else "(others)"
        _counts.setdefault(name, [0, 0])[failed] += 1


def take_counts() -> dict[str, list[int]]:
    """By agent, the good and the failed runs since the last call."""
    with _lock:
        taken = _counts.copy()
        _counts.clear()
    return taken


def _forked() -> None:
    global _lock
    _lock = threading.RLock()
    _held.clear()
    _counts.clear()


observers.append(_crashed)
closers.append(lambda: release(everything=True))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked)
