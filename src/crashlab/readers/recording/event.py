"""One crash event -> Crash."""

import re
from collections.abc import Mapping
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from crashlab.model import (
    Crash,
    Environment,
    Frame,
    InputError,
    Version,
    canonical_name,
    cleaned,
)
from crashlab.runtime import EVENT_VERSION

from ..assembly import assemble
from ..fingerprint import variant
from ..reading import read_text
from ..tracebacks import worker_traceback
from ..tree import ExceptionTree
from .schema import Event, Thrown

_SOURCE = "the recording"
_OWN_FRAME = re.compile(r'^ *File "[^"\n]*[\\/]crashlab[\\/]runtime[\\/].*\n?', re.MULTILINE)
NEXT_STEP = "Give the event as the runtime wrote it, or paste the traceback."


def parse(document: object) -> Event:
    version = document.get("version") if isinstance(document, Mapping) else None
    if type(version) is not int:
        raise InputError("This is not a crashlab event: it has no format version.", NEXT_STEP)
    if version > EVENT_VERSION:
        raise InputError(
            f"The recording has format {version}, and this crashlab reads up to {EVENT_VERSION}.",
            "Upgrade crashlab.",
        )
    try:
        return msgspec.convert(document, Event)
    except (msgspec.ValidationError, UnicodeError, RecursionError) as error:
        raise InputError(f"The recording is malformed: {cleaned(str(error))}.", NEXT_STEP) from error


def environment_of(event: Event) -> Environment:
    return _environment(event.python, tuple(event.packages.items()))


@lru_cache(maxsize=16)
def _environment(python: str | None, installed: tuple[tuple[str, str], ...]) -> Environment:
    """Every event of an app lists the same packages, and cleaning them is most of the cost of reading one."""
    # Not exhaustive: a bundled or vendored package has no metadata folder.
    packages = {canonical_name(name): Version(version, "observed", _SOURCE) for name, version in installed}
    return cleaned(Environment(Version(python, "observed", _SOURCE) if python else None, packages))


def variant_of(event: Event) -> str:
    """How the graph of a recording was built. Its conditional edges include those that this run took."""
    if event.run is None:
        return ""
    return variant(map(" ".join, event.run.edges), [event.run.name], event.run.tools)


def crash_of(event: Event) -> Crash:
    """The exceptions and releases of an event. `frameworks.recordings` adds what the rest of it shows."""
    if event.exception is not None:
        crash = assemble(_tree(event.exception), warnings=event.warnings)
    elif dumped := read_text(_OWN_FRAME.sub("", event.dump or "")):
        crash = dumped[0]
    else:
        raise InputError("The event holds no crash.", NEXT_STEP)
    return replace(crash, environment=environment_of(event), capsule=cleaned(event.capsule))


def _tree(thrown: Thrown) -> ExceptionTree:
    frames = [Frame(file, line or None, function, code) for file, line, function, code in thrown.frames]
    return worker_traceback(thrown.type, thrown.message) or ExceptionTree(
        thrown.type,
        thrown.message,
        frames,
        thrown.notes,
        cause=_tree(thrown.cause) if thrown.cause else None,
        context=_tree(thrown.context) if thrown.context else None,
        members=[_tree(member) for member in thrown.members],
        top_seen=bool(frames) and not thrown.cut,
        gapless=bool(frames),
    )
