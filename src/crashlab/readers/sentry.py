"""Reading the envelopes and error events that the Sentry SDK sends."""

import json
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from crashlab.model import Crash, Environment, Frame, InputError, Raised, Version, canonical_name, cleaned

from .assembly import assemble, ordered_exceptions
from .control_flow import names_control_flow
from .fingerprint import fingerprint, is_runaway, variant
from .reading import read_text
from .sentry_agents import agent_traits, chosen_names
from .syntax import HEADER, NOTE
from .tracebacks import worker_traceback
from .tree import ExceptionTree

_Shape = TypeVar("_Shape")
_SOURCE = "the Sentry event"
# The SDK makes every path absolute, even those that are no path.
_PSEUDO_FILE = re.compile(r"[\\/](<[^<>]*>)$")
_NOT_BLANK = re.compile(rb"\S")
_RELEASE = re.compile(r"[23]\.\d+(?:\.\d+)?")
# For each of these the SDK gives the version of the language.
_PYTHONS = ("CPython", "PyPy", "GraalVM", None)
_UNPRINTED_MODULES = (None, "", "builtins", "__builtins__", "__main__")
_RAISE_FROM = re.compile(r"\braise\b.*\bfrom\s+(?!None\b)\w")
_STATEMENT_LINES = 20
# An event that gives no level is an error.
_ERROR_LEVELS = ("error", "fatal", "critical", None)
_PLACEHOLDER = re.compile(r"%(?:\((\w+)\))?[-+#0-9.]{0,10}[a-z]")
_WORD = re.compile(r"[^\W\d]{2,}")
_LOGGERS = ("logging/", "loguru/", "structlog/", "sentry_sdk/")
_CALLERS_OF_CALLBACKS = ("langchain_core/", "langgraph/")


# These types name only what we use. The decoder skips the rest unread.
class _Frame(Struct):
    abs_path: str | None = None
    filename: str | None = None
    lineno: int | None = None
    function: str | None = None
    context_line: str | None = None
    post_context: list[str | None] | None = None
    pre_context: msgspec.Raw = msgspec.Raw(b"[]")
    vars: msgspec.Raw = msgspec.Raw(b"null")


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
    values: list[_Exception | None] | None = None


class _Thread(Struct):
    current: bool | None = None
    stacktrace: _Stacktrace | None = None


class _Threads(Struct):
    values: list[_Thread] = []


class _Event(Struct):
    """An app can put anything in the fields around the exception, and that must not cost it the crash."""

    event_id: str | None = None
    exception: _Exceptions | list[_Exception | None] | None = None
    timestamp: Any = None
    logentry: Any = None
    message: Any = None
    level: Any = None
    logger: Any = None
    threads: msgspec.Raw = msgspec.Raw(b"null")
    modules: Any = None
    contexts: Any = None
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
        self.at, self.sent_at = _seconds(event.timestamp), _seconds(envelope.sent_at)
        """By the app's clock, and 0 if it did not say."""
        tags = {"release": event.release, "environment": event.environment, "host": event.server_name}
        self.tags = {name: str(value) for name, value in tags.items() if value}
        listed = event.exception.values if isinstance(event.exception, _Exceptions) else event.exception
        values = [value for value in listed or () if value and (value.type or value.value)]
        self._values = values
        self._tree = _tree(values) if values else None
        self._logged = None if self._tree else (_logged_traceback(event) or _error_message(event))
        runaways = [value for value in values if is_runaway(value.type or "")]
        self.variant = _variant_of(runaways[0]) if runaways else ""

    @cached_property
    def likeness(self) -> str | None:
        """Equal for events that will get equal fingerprints. None when the event holds no crash."""
        if self._tree and _is_passing_control_flow(self._tree):
            return None
        if self._tree:
            return fingerprint(Crash(ordered_exceptions(self._tree)))
        return self._logged.fingerprint if self._logged else None

    @property
    def has_packages(self) -> bool:
        return bool(_fields(self._event.modules))

    @property
    def python(self) -> str | None:
        runtime = _fields(_fields(self._event.contexts).get("runtime"))
        found = _RELEASE.match(str(runtime.get("version")))
        return found.group() if found and runtime.get("name") in _PYTHONS else None

    def crash(self) -> Crash:
        """The crash of an event that has a `likeness`."""
        packages = {
            canonical_name(name): Version(version, "observed", _SOURCE)
            for name, version in _fields(self._event.modules).items()
            if isinstance(version, str)
        }
        python = Version(self.python, "observed", _SOURCE) if self.python else None
        # A list that lacks the SDK itself was trimmed or written by hand.
        environment = Environment(python, packages, exhaustive="sentry-sdk" in packages)
        if self._tree:
            return _with_locals(assemble(self._tree, environment=environment), self._values)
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


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _seconds(moment: object) -> float:
    """From RFC 3339 or from seconds since the epoch. Sentry's times are in UTC."""
    if moment is None:
        return 0.0
    try:
        parsed = msgspec.convert(moment, datetime, strict=False)
    except msgspec.ValidationError:
        return 0.0
    return parsed.replace(tzinfo=parsed.tzinfo or timezone.utc).timestamp()


def _with_locals(crash: Crash, values: list[_Exception]) -> Crash:
    """With the shapes in the user's last frame under the exception that matters. No contents are kept."""
    from .recording.shapes import with_shapes
    from .sentry_locals import shapes_of_frame

    raised = crash.exception
    listed = (frame for value in values if value.type == raised.name for frame in _listed_frames(value)[::-1])
    frame = next((each for each in listed if _frame(each).owner.origin == "user"), None)
    if frame is None or not (frame.lineno and frame.context_line):
        return crash
    place = (_frame(frame).file, frame.lineno, frame.function or "")
    try:
        variables = msgspec.json.decode(frame.vars, type=dict[str, Any])
        before = msgspec.json.decode(frame.pre_context, type=list[str | None])
        source = (before, frame.context_line, frame.post_context or [])
        return with_shapes(crash, shapes_of_frame(place, (raised.name, raised.message), source, variables))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return crash


def _logged_traceback(event: _Event) -> Crash | None:
    """The crash in `logger.error(traceback.format_exc())`, which the SDK sends as a message."""
    entry = event.logentry or event.message
    fields = _fields(entry)
    # sentry-sdk 1 and early releases of 2 do not format a log record: they send its arguments.
    params = fields.get("params")
    arguments = params if isinstance(params, list) else _fields(params).values()
    for text in (entry, fields.get("formatted"), fields.get("message"), *arguments):
        if isinstance(text, str) and HEADER in text:
            return next(iter(read_text(text)), None)
    return None


def _error_message(event: _Event) -> Crash | None:
    """What `logger.error(...)` or `capture_message(..., "error")` reports, as an error without a type."""
    entry = event.logentry or event.message
    fields = _fields(entry) or {"message": entry}
    template, text = fields.get("message"), fields.get("formatted")
    template = template if isinstance(template, str) else ""
    text = text if isinstance(text, str) and text else _formatted(template, fields.get("params"))
    if event.level not in _ERROR_LEVELS or not text.strip():
        return None
    crash = assemble(ExceptionTree("", text.strip(), _logging_callers(event.threads)))
    # One line of the app logs many texts. But a template like "Error: %s" does not tell which line it is.
    is_telling = len(_WORD.findall(_PLACEHOLDER.sub("", template))) > 1
    gist = cleaned(template) if is_telling else crash.exception.message
    identity = Raised("", f"{event.logger or ''}: {gist.strip()}", crash.exception.frames)
    return msgspec.structs.replace(crash, fingerprint=fingerprint(Crash((identity,))))


def _formatted(template: str, params: object) -> str:
    """Without the % operator, with which a sender could ask for any width."""
    remaining = iter(params if isinstance(params, list) else ())

    def argument(found: re.Match[str]) -> str:
        return str(_fields(params).pop(found[1], found[0]) if found[1] else next(remaining, found[0]))

    return _PLACEHOLDER.sub(argument, template)


def _logging_callers(threads: msgspec.Raw) -> list[Frame]:
    """The stack that `attach_stacktrace` adds, down to the call that logged."""
    try:
        listed = msgspec.json.decode(threads, type=_Threads).values
    except msgspec.ValidationError:
        return []
    frames = [_frame(frame) for thread in listed if thread.current for frame in _listed_frames(thread)]
    while frames and frames[-1].owner.origin != "user" and frames[-1].owner.path.startswith(_LOGGERS):
        frames.pop()
    return frames


def _variant_of(runaway: _Exception) -> str:
    traits: set[str] = set()
    names: set[str] = set()
    for listed in _listed_frames(runaway):
        frame, variables = _frame(listed), _fields(_decode(bytes(listed.vars), object, "event"))
        names |= chosen_names(frame, variables)
        if frame.owner.origin == "library":
            traits |= agent_traits(variables)
    # Where the locals were sent, to have no name is a trait too.
    return variant(traits, {"named", *names} if traits else names)


def _is_passing_control_flow(tree: ExceptionTree) -> bool:
    """Whether the SDK's LangChain callback reported it on its way up. One that the app caught is a bug."""
    if not (tree.frames and names_control_flow(tree.type)):
        return False
    return tree.frames[0].owner.path.startswith(_CALLERS_OF_CALLBACKS)


def _tree(values: list[_Exception]) -> ExceptionTree:
    """The SDK lists the outermost exception last, and every other one before its parent."""
    root = previous = _node(values[-1])
    by_id = {(values[-1].mechanism or _Mechanism()).exception_id: root}
    for outer, value in pairwise(reversed(values)):
        node, mechanism = _node(value), value.mechanism or _Mechanism()
        group = None if mechanism.parent_id is None else by_id.get(mechanism.parent_id)
        # A chain is read by its order: sentry-sdk 1 and 2 give each of its links the root for a parent.
        if remote := worker_traceback(node.type, node.message):
            previous.cause = node = remote
        elif mechanism.source == "__cause__":
            previous.cause = node
        elif mechanism.source == "__context__":
            previous.context = node
        elif group:
            group.members = [*group.members, node]
        elif _raises_from(outer):
            previous.cause = node
        else:
            previous.context = node
        by_id[mechanism.exception_id] = previous = node
    return root


def _raises_from(value: _Exception) -> bool:
    """sentry-sdk 1 and 2 do not say which kind of link a plain chain has, but the source of the raise can."""
    frames = _listed_frames(value)
    if not frames:
        return False
    statement = frames[-1].context_line or ""
    for line in (frames[-1].post_context or [])[:_STATEMENT_LINES]:
        if statement.count("(") <= statement.count(")"):
            break
        statement += f" {line}"
    return bool(_RAISE_FROM.search(statement))


def _listed_frames(value: _Exception | _Thread) -> list[_Frame]:
    listed = value.stacktrace.frames if value.stacktrace else None
    return [frame for frame in listed or () if frame]


def _node(value: _Exception) -> ExceptionTree:
    frames = [_frame(frame) for frame in _listed_frames(value)]
    module = "" if value.module in _UNPRINTED_MODULES else f"{value.module}."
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
