"""Where what comes from outside is noted: on the whole program's tape, and on that of one request or run."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from ..delivery.folders import open_to_append

MOST_BYTES = 16 * 2**20
ENTRY_BYTES = 500
# A process that has done more requests or runs is a service, and will not be replayed from its start.
_MOST_UNITS_OF_A_PROGRAM = 100

Document = dict[str, Any]


class Entry:
    """Turned into JSON only if a capsule is written. `kind` is the list of the capsule that it goes in."""

    __slots__ = ("describe", "kind", "of_import")

    def __init__(self, kind: str, describe: Callable[[], Document], *, of_import: bool = False) -> None:
        self.kind = kind
        self.describe = describe
        self.of_import = of_import


class Tape:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.room = MOST_BYTES
        self.seen: Counter[object] = Counter()
        """For those who note only the first few of a kind."""

    @property
    def full(self) -> bool:
        return self.room < 0

    def begin(self, entry: Entry, size: int) -> None:
        if not self.full:
            self.entries.append(entry)
            self.spend(ENTRY_BYTES + size)

    def finish(self, entry: Entry, size: int) -> None:
        self.spend(size)

    def spend(self, size: int) -> None:
        self.room -= size


class Unit(Tape):
    """The tape of one request or graph run."""

    open = True
    answered = False
    """Its reply is sent, so that another request in its context is no part of it."""

    def __init__(self, kind: str, subject: object, given: Callable[[], Document]) -> None:
        super().__init__()
        self.kind = kind
        self.subject = subject
        """The app or the graph."""
        self.given: Callable[[], Document] | None = given
        """What it started from. None once it is too late to make a capsule of it."""


class Journal(Tape):
    """A launched process writes as it goes: it may be killed, and the launcher makes the capsule."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.room = 4 * MOST_BYTES
        self._folder = folder
        self._unfinished: dict[Entry, str] = {}

    def begin(self, entry: Entry, size: int) -> None:
        if not self.full:
            self._unfinished[entry] = f"{time.time_ns()}-{id(entry)}"
            if Tapes.start_up is None:
                self.entries.append(entry)
            self.spend(ENTRY_BYTES + size)

    def finish(self, entry: Entry, size: int) -> None:
        if key := self._unfinished.pop(entry, None):
            self.write(entry.kind, entry.describe(), key)
            self.spend(size)

    def flush(self) -> None:
        """Write what is still under way. If it does end, that line replaces this one."""
        for entry, key in self._unfinished.copy().items():
            self.write(entry.kind, entry.describe(), key)

    def is_first(self, name: str) -> bool:
        return claim(self._folder, name)

    def forked(self) -> None:
        self._unfinished.clear()

    def write(self, kind: str, document: Document, key: str) -> None:
        from .secrecy import encode

        path = os.path.join(self._folder, f"{os.getpid()}.journal")
        if os.path.isdir(self._folder):
            with suppress(OSError), open(open_to_append(path), "wb", buffering=0) as file:
                file.write(encode([key, kind, document]) + b"\n")

    def spend(self, size: int) -> None:
        self.room -= size
        if self.full:
            self.write("full", {}, "full")


def claim(folder: str, name: str) -> bool:
    """True for only one of all the threads and processes that ask."""
    with suppress(OSError), open(os.path.join(folder, name), "xb"):
        return True
    return False


class Tapes:
    program = Tape()
    start_up: list[Entry] | None = None
    """What the program had got when its first request or run began."""
    units = 0


unit: ContextVar[Unit | None] = ContextVar("crashlab.unit", default=None)


def open_unit() -> Unit | None:
    found = unit.get()
    return found if found is not None and found.open else None


def new_unit(kind: str, subject: object, given: Callable[[], Document]) -> Unit:
    program = Tapes.program
    if Tapes.start_up is None:
        Tapes.start_up = list(program.entries)
    if Tapes.units == _MOST_UNITS_OF_A_PROGRAM and not isinstance(program, Journal):
        program.room = -1
    if program.full:
        program.entries.clear()
        program.seen.clear()
    Tapes.units += 1
    return Unit(kind, subject, given)


def running() -> list[Tape]:
    """The tapes that what happens here and now belongs on."""
    found, program = unit.get(), Tapes.program
    tapes: list[Tape] = [found] if found is not None and found.open and found.room >= 0 else []
    # Under a launcher the requests may be the program's own, sent by a test client.
    if program.room >= 0 and (found is None or found.kind == "graph" or isinstance(program, Journal)):
        tapes.append(program)
    return tapes


def note(tapes: list[Tape], kind: str, document: Document, size: int = 0, *, of_import: bool = False) -> None:
    entry = Entry(kind, lambda: document, of_import=of_import)
    for tape in tapes:
        tape.begin(entry, size)
        tape.finish(entry, 0)
