"""HTTP exchanges as a capsule holds them, and back."""

from __future__ import annotations

import base64
import sys
import time
from types import FrameType
from typing import Any

from ..stacks import Place, callers, is_a, is_users, module_of, place_of
from ..traffic import Answer, Exchange, as_texts
from ..traffic.exchange import RawHeaders
from .tapes import Document, Entry, Tape, running

_MOST_PLACES = 20
# What these send is about many runs, steers none, and leaves at any time.
_TELEMETRY_MODULES = (
    *("sentry_sdk.transport", "opentelemetry.exporter", "agents.tracing.processors", "posthog.consumer"),
    *("langsmith._internal._background_thread", "langfuse._task_manager", "ddtrace.internal.writer"),
)
_TELEMETRY_PATHS = ("/runs/multipart", "/runs/batch")
_ERROR_HOMES = ("builtins", "socket", "ssl", "http", "asyncio", "httpcore", "httpcore2", "urllib3", "aiohttp")
_other_libraries: set[str] = set()


def is_telemetry(exchange: Exchange) -> bool:
    return _asking_frames(exchange) is None


def _asking_frames(exchange: Exchange) -> list[FrameType] | None:
    """The app's own frames, or None for telemetry. In one walk, since it is made for every request."""
    if exchange.url.endswith(_TELEMETRY_PATHS):
        return None
    found: list[FrameType] = []
    frame: Any = sys._getframe(2)
    while frame is not None:
        while frame.f_code.co_filename in _other_libraries:
            if (frame := frame.f_back) is None:
                return found
        if module_of(frame).startswith(_TELEMETRY_MODULES):
            return None
        if is_users(frame.f_code.co_filename):
            found.append(frame)
        else:
            _other_libraries.add(frame.f_code.co_filename)
        frame = frame.f_back
    return found


def users_frames() -> list[FrameType]:
    return [frame for frame in callers(sys._getframe(1)) if is_users(frame.f_code.co_filename)]


def users_places(frames: list[FrameType] | None = None) -> list[Place]:
    """The app's own lines that are running here, outermost first."""
    frames = users_frames() if frames is None else frames
    return [place_of(frame) for frame in reversed(frames[:_MOST_PLACES])]


def record(exchange: Exchange, tapes: list[Tape] | None = None) -> None:
    tapes = running() if tapes is None else tapes
    if not tapes or (frames := _asking_frames(exchange)) is None:
        return
    places, sent = users_places(frames), exchange.request_headers
    entry = Entry("replies", lambda: describe(exchange, places, sent), of_import=_is_importing(frames))
    for tape in tapes:
        tape.begin(entry, len(exchange.request_body or b""))

    def finish(exchange: Exchange) -> None:
        for tape in tapes:
            tape.finish(entry, exchange.kept_bytes)

    exchange.follow(finish, keep=max([tape.room for tape in tapes]))


def _is_importing(frames: list[FrameType]) -> bool:
    for frame in frames:
        if frame.f_code.co_name == "<module>" and (frame is frames[0] or module_of(frame) != "__main__"):
            return True
    return False


def describe(exchange: Exchange, places: list[Place], request_headers: RawHeaders) -> Document:
    from ..redaction import redact, redact_value
    from . import secrecy

    secrecy.learn_from(as_texts(request_headers))
    headers, pieces = exchange.content()
    abandoned = exchange.ended is None or not isinstance(exchange.error, Exception | None)
    error = None if abandoned else exchange.error
    return {
        "method": exchange.method,
        "url": redact(exchange.url),
        "request": secrecy.request_body(exchange.request_body),
        "at": places,
        "began": exchange.began,
        "ended": exchange.ended or time.monotonic(),
        "status": exchange.status,
        "reason": exchange.reason,
        "headers": [(name, redact_value(value, name)) for name, value in headers],
        **secrecy.body(pieces),
        "error": error and redact_value(_describe_error(error)),
        "unfinished": abandoned or exchange.overflowed,
    }


def _describe_error(error: BaseException) -> Document:
    plain = all(type(argument) in (str, int) for argument in error.args)
    return {
        "type": f"{type(error).__module__}.{type(error).__name__}",
        "arguments": list(error.args) if plain else [str(error)],
        "message": str(error),
        "timeout": is_a(error, "TimeoutError", "TimeoutException"),
    }


def pieces_of(document: Document) -> list[bytes]:
    decode = base64.b64decode if document.get("base64") else str.encode
    return [decode(piece) for piece in document.get("body", ())]


def answer_of(reply: Document, client: str) -> Answer:
    error = _rebuild(reply["error"], client) if reply.get("error") else None
    headers = [(name, value) for name, value in reply.get("headers", ())]
    return Answer(reply.get("status"), reply.get("reason", ""), headers, pieces_of(reply), error)


def _rebuild(error: Document, client: str) -> Exception:
    """An error of the same class and text. Only the clients' and Python's own classes are made."""
    home, _, name = error["type"].rpartition(".")
    if client.startswith("httpx") and home.startswith("httpcore"):
        home = client.replace("httpx", "httpcore")
    kind = getattr(sys.modules.get(home), name, None) if home.partition(".")[0] in _ERROR_HOMES else None
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return (TimeoutError if error["timeout"] else ConnectionError)(error["message"])
    if home == "builtins":
        return kind(*error["arguments"])
    # Their constructors want connections and pools, and their texts are made from those.
    if hasattr(kind.__str__, "__code__") or hasattr(kind.__repr__, "__code__"):
        texts = {"__str__": lambda _: error["message"], "__repr__": Exception.__repr__}
        kind = type(name, (kind,), {"__module__": home, **texts})
    rebuilt: Exception = kind.__new__(kind)  # type: ignore[call-overload]
    rebuilt.args = tuple(error["arguments"])
    return rebuilt
