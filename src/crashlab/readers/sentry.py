"""Reading the envelopes and error events that the Sentry SDK sends."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from crashlab.model import Crash, Environment, Frame, InputError, Version, canonical_name, cleaned

from .assembly import assemble, ordered_exceptions
from .fingerprint import fingerprint
from .reading import read_text
from .syntax import NOTE
from .tracebacks import worker_traceback
from .tree import ExceptionTree

_Shape = TypeVar("_Shape")
_SOURCE = "the Sentry event"
# The SDK makes every path absolute, even those that are no path.
_PSEUDO_FILE = re.compile(r"[\\/](<[^<>]*>)$")
_NOT_BLANK = re.compile(rb"\S")
_RELEASE = re.compile(r"\d+\.\d+(?:\.\d+)?")


# These types name only what we use. The decoder skips the rest unread, local variables included.
class _Frame(Struct):
    abs_path: str | None = None
    filename: str | None = None
    lineno: int | None = None
    function: str | None = None
    context_line: str | None = None


class _Stacktrace(Struct):
    frames: list[_Frame | None] | None = None


class _Mechanism(Struct):
    exception_id: int | None = None
    parent_id: int | None = None
    source: str | None = None


class _Exception(Struct):
    type: str | None = None
    module: str | None = None
    value: Any = None
    mechanism: _Mechanism | None = None
    stacktrace: _Stacktrace | None = None


class _Exceptions(Struct):
    values: list[_Exception] | None = None


class _Runtime(Struct):
    name: Any = None
    version: Any = None


class _Contexts(Struct):
    runtime: _Runtime | None = None


class _Message(Struct):
    formatted: Any = None
    message: Any = None


class _Event(Struct):
    event_id: str | None = None
    timestamp: float | str | None = None
    exception: _Exceptions | list[_Exception] | None = None
    logentry: _Message | None = None
    message: _Message | str | None = None
    modules: dict[str, Any] | None = None
    contexts: _Contexts | None = None
    release: Any = None
    environment: Any = None
    server_name: Any = None


class _ItemHeader(Struct):
    type: str = ""
    length: int | None = None


class EnvelopeHeader(Struct, frozen=True):
    event_id: str | None = None
    sent_at: float | str | None = None


class SentryEvent:
    """An error event. Reading it is cheap; `crash` does the costly part, the removal of secrets."""

    def __init__(self, payload: bytes, envelope: EnvelopeHeader | None = None) -> None:
        self._event = event = _decode(payload, _Event, "event")
        envelope = envelope or EnvelopeHeader()
        self.id = (envelope.event_id or event.event_id or "").replace("-", "").lower()
        sent, raised = _seconds(envelope.sent_at), _seconds(event.timestamp)
        self.age = max(sent - raised, 0.0) if sent and raised else 0.0
        """Seconds between the crash and its sending. Both are by the app's clock, which may be wrong."""
        tags = {"release": event.release, "environment": event.environment, "host": event.server_name}
        self.tags = {name: str(value) for name, value in tags.items() if value}
        values = event.exception.values if isinstance(event.exception, _Exceptions) else event.exception
        self._tree = _tree(values) if values else None
        self._logged = None if self._tree else _logged_traceback(event)

    @cached_property
    def likeness(self) -> str | None:
        """Equal for events that will get equal fingerprints. None when the event holds no crash."""
        if self._tree:
            return fingerprint(Crash(ordered_exceptions(self._tree)))
        return self._logged.fingerprint if self._logged else None

    @property
    def has_packages(self) -> bool:
        return bool(self._event.modules)

    @property
    def python(self) -> str | None:
        runtime = self._event.contexts.runtime if self._event.contexts else None
        if runtime and runtime.name in ("CPython", None) and (found := _RELEASE.match(str(runtime.version))):
            return found.group()
        return None

    def crash(self) -> Crash:
        """The crash of an event that has a `likeness`."""
        packages = {
            canonical_name(name): Version(version, "observed", _SOURCE)
            for name, version in (self._event.modules or {}).items()
            if isinstance(version, str)
        }
        python = Version(self.python, "observed", _SOURCE) if self.python else None
        # A list that lacks the SDK itself was trimmed or written by hand.
        environment = Environment(python, packages, exhaustive="sentry-sdk" in packages)
        if self._tree:
            return assemble(self._tree, environment=environment)
        if self._logged is None:
            raise InputError("The Sentry event holds no exception.", "Send one with capture_exception().")
        known = cleaned(environment).completed_by(self._logged.environment)
        return msgspec.structs.replace(self._logged, environment=known)


def envelope_header(envelope: bytes) -> EnvelopeHeader:
    return _decode(envelope[: _line_end(envelope, 0)], EnvelopeHeader, "envelope header")


def event_payloads(envelope: bytes) -> Iterator[bytes]:
    """The error events of an envelope. Sessions, transactions, attachments and the rest are passed over."""
    position = _line_end(envelope, 0)
    while found := _NOT_BLANK.search(envelope, position):
        end = _line_end(envelope, found.start())
        item = _decode(envelope[found.start() : end], _ItemHeader, "item header")
        start = end + 1
        position = _line_end(envelope, start) if item.length is None else start + item.length
        if item.length and not start <= position <= len(envelope):
            raise InputError("An item of the envelope is not as long as it says.", "Send it whole.")
        if item.type == "event":
            yield envelope[start:position]


def _line_end(data: bytes, start: int) -> int:
    end = data.find(b"\n", start)
    return len(data) if end < 0 else end


def _decode(data: bytes, shape: type[_Shape], what: str) -> _Shape:
    try:
        try:
            return msgspec.json.decode(data, type=shape, strict=False)
        except msgspec.ValidationError:
            raise
        except ValueError:
            # Python writes lone surrogates and NaN, which are not JSON to a strict decoder.
            value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
            mended = json.dumps(value, ensure_ascii=False).encode(errors="replace")
            return msgspec.json.decode(mended, type=shape, strict=False)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"The Sentry {what} is not valid: {error}.", "Send it with a Sentry SDK.") from error


def _seconds(moment: float | str | None) -> float | None:
    if not isinstance(moment, str):
        return moment
    try:
        return datetime.fromisoformat(moment.replace("Z", "+00:00")).timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _logged_traceback(event: _Event) -> Crash | None:
    """The crash in `logger.error(traceback.format_exc())`, which the SDK sends as a message."""
    entry = event.logentry or event.message
    text = (entry.formatted or entry.message) if isinstance(entry, _Message) else entry
    if isinstance(text, str) and "Traceback (most recent call last)" in text:
        return next(iter(read_text(text)), None)
    return None


def _tree(values: list[_Exception]) -> ExceptionTree:
    """The SDK lists the outermost exception last, and every other one before its parent."""
    root = previous = _node(values[-1])
    by_id = {(values[-1].mechanism or _Mechanism()).exception_id: root}
    for value in reversed(values[:-1]):
        node, mechanism = _node(value), value.mechanism or _Mechanism()
        parent = None if mechanism.parent_id is None else by_id.get(mechanism.parent_id)
        if remote := worker_traceback(node.type, node.message):
            (parent or previous).cause = node = remote
        elif parent is None:
            _link_unlabelled(previous, node)
        elif mechanism.source == "__cause__":
            parent.cause = node
        elif mechanism.source == "__context__":
            parent.context = node
        else:
            parent.members = [*parent.members, node]
        by_id[mechanism.exception_id] = previous = node
    return root


def _link_unlabelled(outer: ExceptionTree, inner: ExceptionTree) -> None:
    # sentry-sdk 2 does not say which kind of link a plain chain has, but the source line of the raise can.
    if outer.frames and re.search(r"\braise\b.*\bfrom\s+(?!None\b)\w", outer.frames[-1].code):
        outer.cause = inner
    else:
        outer.context = inner


def _node(value: _Exception) -> ExceptionTree:
    listed = value.stacktrace.frames if value.stacktrace else None
    frames = [_frame(frame) for frame in listed or () if frame]
    module = "" if value.module in (None, "", "builtins", "__main__") else f"{value.module}."
    # The SDK appends an exception's notes to its message.
    lines = ("" if value.value is None else str(value.value)).split("\n")
    notes = [line for line in lines if NOTE.match(line)]
    message = "\n".join(line for line in lines if not NOTE.match(line)).strip()
    kind = module + value.type if value.type else ""
    return ExceptionTree(kind, message, frames, notes, top_seen=bool(frames), gapless=bool(frames))


def _frame(frame: _Frame) -> Frame:
    file = frame.abs_path or frame.filename or ""
    if file.endswith(">") and (pseudo := _PSEUDO_FILE.search(file)):
        file = pseudo[1]
    function = "" if frame.function in (None, "<unknown>") else str(frame.function)
    return Frame(file, frame.lineno, function, (frame.context_line or "").strip())
