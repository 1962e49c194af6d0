"""Which guards are on, and how often each acted. Their code sits with the hooks of each library."""

from __future__ import annotations

import os
from _thread import RLock
from collections.abc import Callable, Iterable

from .log import warn_once


class TornCheckpointError(ValueError):
    """Checkpoint bytes that do not hold what was written. Raised by the guard checkpoint-integrity."""

    __module__ = "crashlab.runtime"


class Guard:
    """Its hook is installed with the recorder and reads `on` at each call, so it can start at any time."""

    def __init__(self, name: str, action: str) -> None:
        self.name = name
        self.action = action
        self.on = False
        self.count = 0
        self.obstacle: str | None = None

    def acted(self) -> None:
        with _counting:
            self.count += 1
            first = self.count == 1
        if first:
            warn_once(f"{self.name} acted", f"guard {self.name} acted: it {self.action}.")
            for listener in first_action_listeners:
                listener()

    def stay_off(self, obstacle: str) -> None:
        self.obstacle = obstacle
        _settle()


ASYNC_RUN_CONFIG = Guard("async-run-config", "gave an async node its run config")
THREAD_CONTEXT = Guard("thread-context", "carried a graph run's context into a thread")
CHECKPOINT_SNAPSHOT = Guard("checkpoint-snapshot", "kept a later change to the state out of a checkpoint")
CHECKPOINT_INTEGRITY = Guard("checkpoint-integrity", "refused checkpoint bytes that do not load as written")
ALL = (ASYNC_RUN_CONFIG, THREAD_CONTEXT, CHECKPOINT_SNAPSHOT, CHECKPOINT_INTEGRITY)
GUARDS = tuple(guard.name for guard in ALL)

first_action_listeners: list[Callable[[], None]] = []
_counting = RLock()


class _Wishes:
    of_launcher: frozenset[str] = frozenset()
    of_app: frozenset[str] = frozenset()
    of_server: tuple[str, ...] | None = None
    excluded: frozenset[str] = frozenset()
    follow_server = False


class Protection:
    """A live view of the guards of this process."""

    @property
    def on(self) -> tuple[str, ...]:
        """The guards that are on."""
        return tuple(guard.name for guard in ALL if guard.on)

    @property
    def unavailable(self) -> dict[str, str]:
        """The guards that cannot work with the libraries imported so far, each with the reason."""
        return {guard.name: guard.obstacle for guard in ALL if guard.obstacle}

    @property
    def called_for(self) -> tuple[str, ...] | None:
        """The installed guards that the server's rules call for. None until the server has answered."""
        return _Wishes.of_server

    @property
    def acted(self) -> dict[str, int]:
        """How often each guard has acted."""
        return {guard.name: guard.count for guard in ALL if guard.count}

    def __repr__(self) -> str:
        return f"Protection(on={self.on}, called_for={self.called_for}, acted={self.acted})"


def disabled() -> bool:
    return os.environ.get("CRASHLAB_DISABLE", "").strip().lower() not in ("", "0", "false", "no", "off")


def checked(names: Iterable[str]) -> frozenset[str]:
    chosen = frozenset(names)
    if unknown := sorted(map(repr, chosen.difference(GUARDS))):
        raise ValueError(f"No guard is named {', '.join(unknown)}. The guards are {', '.join(GUARDS)}.")
    return chosen


def choose(names: Iterable[str], excluded: Iterable[str], *, follow_server: bool) -> None:
    chosen, _Wishes.excluded = checked(names), checked(excluded)
    _Wishes.of_app = chosen or frozenset(() if follow_server else GUARDS)
    _Wishes.follow_server = follow_server
    _settle()


def choose_at_launch(names: Iterable[str]) -> None:
    _Wishes.of_launcher = checked(names)
    _settle()


def hear_from_server(names: Iterable[object]) -> None:
    called = list(names)
    _Wishes.of_server = tuple(name for name in GUARDS if name in called)
    _settle()
    if _Wishes.of_app or _Wishes.follow_server:
        for guard in ALL:
            if guard.name in called and not guard.on:
                warn_once(
                    f"{guard.name} called", f"the server calls for guard {guard.name}, which is off here."
                )


def forget_counts() -> None:
    """After a fork: the parent reports its own actions, and one of its threads may have held the lock."""
    global _counting
    _counting = RLock()
    for guard in ALL:
        guard.count = 0


def _settle() -> None:
    wanted = _Wishes.of_launcher | _Wishes.of_app
    if _Wishes.follow_server:
        wanted = wanted.union(_Wishes.of_server or ())
    wanted = frozenset() if disabled() else wanted - _Wishes.excluded
    for guard in ALL:
        guard.on = guard.name in wanted and guard.obstacle is None
        if guard.name in wanted and guard.obstacle:
            warn_once(f"{guard.name} off", f"guard {guard.name} stays off: {guard.obstacle}.")
