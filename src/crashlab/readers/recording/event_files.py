"""A file of events, one a line, among which faulthandler may have written a dump."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from crashlab.model import Crash, Fact, InputError, cleaned
from crashlab.storage.text import decode

from . import state
from .event import NEXT_STEP, crash_of, parse
from .schema import Event

# An event starts a line, or is an item of an array. In a JSON string its quotes would be escaped.
_START = re.compile(r'(?:^[ \t]*|[\[,] ?)(?=\{\s*"crashlab"\s*:\s*"event")', re.MULTILINE)


class RecordedProgram(Struct, frozen=True):
    """All that a launched program reported."""

    crashes: tuple[Crash, ...]
    """Equal ones are grouped. The one that ended the program comes first."""
    faults: tuple[Fact, ...]
    """What went wrong without raising anything."""
    guards: dict[str, int]
    """How often each guard acted."""


def is_recording(head: bytes) -> bool:
    """Whether a file that starts with these bytes holds the runtime's events."""
    return _START.search(decode(head[:512])) is not None


def read_recordings(file: BinaryIO) -> list[Crash]:
    """The crashes in a file of events."""
    return list(read_program(file).crashes)


def read_program(file: BinaryIO) -> RecordedProgram:
    groups: dict[str, Crash] = {}
    counts: Counter[str] = Counter()
    guards: Counter[str] = Counter()
    faults: dict[str, Fact] = {}
    fatal = None
    for event in _events(decode(file.read())):
        if event.kind == "crash":
            crash = crash_of(event)
            counts[crash.fingerprint] += 1
            groups.setdefault(crash.fingerprint, crash)
            if event.mechanism in ("uncaught", "fault"):
                fatal, groups[crash.fingerprint] = crash.fingerprint, crash
        elif event.kind == "end":
            guards.update(event.guards)
            faults |= {mutation.channel: state.changed(mutation) for mutation in event.mutations}
    order = sorted(groups, key=lambda fingerprint: fingerprint != fatal)
    crashes = tuple(replace(groups[fingerprint], count=counts[fingerprint]) for fingerprint in order)
    return RecordedProgram(crashes, cleaned(tuple(faults.values())), dict(guards))


def _events(text: str) -> Iterator[Event]:
    decoder, start, whole = json.JSONDecoder(), Event(), 0
    pieces = [piece for piece in _START.split(text) if piece.strip()]
    for piece in pieces:
        try:
            document, end = decoder.raw_decode(piece)
        except (ValueError, RecursionError):
            # The program was killed in the middle of this line. A dump may still follow it.
            end = 0
        else:
            whole += 1
            event = parse(document)
            start = event if event.kind == "start" else start
            yield event
        if dump := re.search(r"(?:Fatal Python error|Windows fatal exception): .*", piece[end:], re.DOTALL):
            yield Event("crash", "fault", start.python, start.packages, dump=dump[0])
    if pieces and not whole:
        raise InputError("The recording is cut off or damaged.", NEXT_STEP)
