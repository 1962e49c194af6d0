"""The runtime's events -> crashes, with the facts that each framework draws from them."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from crashlab.model import Crash, Raised, cleaned
from crashlab.readers.fingerprint import fingerprint
from crashlab.readers.recording.event import crash_of, parse
from crashlab.readers.recording.event_files import read_events
from crashlab.readers.recording.schema import Event, Silent
from crashlab.readers.recording.shapes import with_shapes

from .discovery import named


class RecordedProgram(Struct, frozen=True):
    """All that a launched program reported."""

    crashes: tuple[Crash, ...]
    """Equal ones are grouped. The one that ended the program comes first."""
    silent: tuple[Crash, ...]
    """What went wrong without raising anything, grouped in the same way."""
    guards: dict[str, int]
    """How often each guard acted."""


def read_recording(event: Mapping[str, Any]) -> Crash:
    """The crash in an event. Raises InputError if it holds none, or is of a newer format."""
    return _observed(parse(event))


def read_recordings(file: BinaryIO) -> list[Crash]:
    """The crashes in a file of events."""
    program = read_program(file)
    return [*program.crashes, *program.silent]


def read_program(file: BinaryIO) -> RecordedProgram:
    groups: dict[str, Crash] = {}
    counts: Counter[str] = Counter()
    guards: Counter[str] = Counter()
    fatal = None
    for event in read_events(file):
        if event.kind == "crash":
            crash = _observed(event)
            counts[crash.fingerprint] += 1
            groups.setdefault(crash.fingerprint, crash)
            if event.mechanism in ("uncaught", "fault"):
                fatal, groups[crash.fingerprint] = crash.fingerprint, crash
        elif event.kind == "end":
            guards.update(event.guards)
    order = sorted(groups, key=lambda fingerprint: fingerprint != fatal)
    failures = [replace(groups[fingerprint], count=counts[fingerprint]) for fingerprint in order]
    crashes = tuple(each for each in failures if each.kind == "crash")
    return RecordedProgram(crashes, tuple(each for each in failures if each.kind != "crash"), dict(guards))


def _observed(event: Event) -> Crash:
    crash = crash_of(event)
    if event.silent is not None:
        return _silent(event.silent, crash)
    facts = tuple(fact for observe in named("recording", "observe") for fact in observe(event, crash))
    drawings = (draw(event) for draw in named("recording", "drawing"))
    crash = replace(crash, facts=cleaned(facts), graph=cleaned(next(filter(None, drawings), None)))
    # Taken again from the whole crash: only the recorded graph tells two runaways apart.
    crash = replace(crash, fingerprint=fingerprint(crash))
    return with_shapes(crash, event.shapes) if event.shapes else crash


def _silent(silent: Silent, crash: Crash) -> Crash:
    facts = tuple(fact for observe in named("recording", "observe_silent") for fact in observe(silent, crash))
    place = silent.subject if silent.role == "agent" else f"{silent.subject} of {silent.agent}"
    raised = replace(crash.exception, notes=(cleaned(place),))
    # Its frames are left out: they differ with where a run was started, and with how it was seen.
    identity = Crash((Raised(silent.variant, cleaned(place)),), kind=silent.kind)
    return replace(
        crash, exceptions=(raised,), kind=silent.kind, facts=cleaned(facts), fingerprint=fingerprint(identity)
    )
