"""A request with what came back, and the reply that can be given in the network's place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any, ClassVar

from ..log import Shield

Headers = list[tuple[str, str]]
RawHeaders = Sequence[tuple[Any, Any]]
"""As a client has them, in bytes or in text. Few are ever read."""

_shield = Shield("following an HTTP request")


class Exchange:
    """One request on the wire. Listeners only read it, and call `follow`."""

    status: int | None = None
    """None until the reply's head has come."""
    reason = ""
    error: BaseException | None = None
    """What ended it early, before or after the head. Holding on to it holds on to the app's frames."""
    ended: float | None = None
    heard = 0.0
    """When the last piece of the reply came."""
    overflowed = False
    """The body was longer than any listener would keep."""
    chunked = False
    """The kept bytes still have the framing of `Transfer-Encoding: chunked`."""
    decompressed = False
    """The client undid `Content-Encoding` before the bytes were kept."""
    kept_bytes = 0
    _room = 0
    _callbacks: tuple[Callable[[Exchange], None], ...] = ()
    _headers: RawHeaders = ()

    def __init__(self, client: str, method: str, url: str, headers: RawHeaders, body: object) -> None:
        self.client = client
        self.method = method
        self.url = url
        self.request_headers = headers
        """Until it ends: they hold credentials."""
        self.request_body = body if type(body) is bytes else _as_bytes(body)
        """None for a file or a generator, which only the client may read."""
        self.began = monotonic()
        self._pieces: list[bytes] = []

    @property
    def headers(self) -> Headers:
        return as_texts(self._headers)

    def slimmed(self, body: bytes) -> Exchange:
        """A copy that holds on to no frame, and to this in place of the request's body."""
        slim = object.__new__(Exchange)
        slim.__dict__ = {**vars(self), "error": None, "request_body": body}
        return slim

    def follow(self, on_end: Callable[[Exchange], None], keep: int = 0) -> None:
        """Call back once, in any thread, when the reply is read to its end, is closed or has failed.

        Keeps so many bytes of the reply's body, as the app reads it.
        """
        self._callbacks += (on_end,)
        if keep > self._room:
            self._room = keep

    def header(self, name: str) -> str:
        """A header of the reply, by its name in lower case."""
        return ", ".join(value for key, value in self.headers if key.lower() == name)

    def content(self) -> tuple[Headers, list[bytes]]:
        """The kept body, decompressed, in the pieces that it came in, with headers that are true of it."""
        from .codings import decoded, unframed

        pieces = unframed(b"".join(self._pieces)) if self.chunked else list(self._pieces)
        outdated = {"content-length", "transfer-encoding", "content-encoding"}
        try:
            pieces = pieces if self.decompressed else decoded(pieces, self.header("content-encoding"))
        except ValueError:
            # The client fails on it too, and should again.
            outdated.remove("content-encoding")
        return [(name, value) for name, value in self.headers if name.lower() not in outdated], pieces

    def body(self) -> bytes:
        return b"".join(self.content()[1])

    # The rest is for the hooks.

    def receive_head(self, status: int, reason: str, headers: RawHeaders) -> None:
        self.status, self.reason, self._headers = status, reason, headers

    def receive(self, piece: bytes) -> None:
        self.heard = monotonic()
        size = len(piece)
        if size > self._room - self.kept_bytes:
            size = self._room - self.kept_bytes
            self.overflowed, piece = True, piece[:size]
        if size:
            self._pieces.append(bytes(piece))
            self.kept_bytes += size

    def end(self, error: BaseException | None = None) -> None:
        if self.ended is None:
            self.ended, self.error, self.request_headers = monotonic(), error, ()
            callbacks, self._callbacks = self._callbacks, ()
            for callback in callbacks:
                try:
                    callback(self)
                except Exception as failure:
                    _shield.absorb(failure)


class Answer:
    """A reply to give. Its error is raised in place of the head if it has no status, else after the body.

    `pauses` are the seconds to sleep, one after another, before the head, and `last_pauses` after the body.
    """

    def __init__(
        self,
        status: int | None = None,
        reason: str = "",
        headers: Iterable[tuple[str, str]] = (),
        pieces: Iterable[bytes] = (),
        error: BaseException | None = None,
    ) -> None:
        self.status = status
        self.reason = reason
        self.headers = list(headers)
        self.pieces = [piece for piece in pieces if piece]
        self.error = error
        self.pauses: Iterable[float] = ()
        self.last_pauses: Iterable[float] = ()

    def wire(self, *, chunked: bool) -> bytes:
        """As HTTP/1.1, for the client's own parser. A body that is to fail is left without its end."""
        if chunked or self.error:
            framing = ("Transfer-Encoding", "chunked")
            body = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in self.pieces)
            body += b"" if self.error else b"0\r\n\r\n"
        else:
            body = b"".join(self.pieces)
            framing = ("Content-Length", str(len(body)))
        lines = [f"HTTP/1.1 {self.status} {self.reason}", *map(": ".join, [*self.headers, framing])]
        return "\r\n".join([*lines, "", ""]).encode("latin-1", "replace") + body


class Tap:
    listeners: ClassVar[list[Callable[[Exchange], None]]] = []
    answerer: ClassVar[Callable[[Exchange], Answer | None] | None] = None


def begin(describe: Callable[..., Exchange], *given: Any) -> tuple[Exchange | None, Answer | None]:
    """Announce a request. Gives its exchange if anyone follows it, and its answer if it must not go out."""
    try:
        exchange = describe(*given)
    except Exception as error:
        _shield.absorb(error)
        return None, None
    for listener in Tap.listeners:
        try:
            listener(exchange)
        except Exception as error:
            _shield.absorb(error)
    answer = Tap.answerer(exchange) if Tap.answerer else None
    return exchange if exchange._callbacks else None, answer


def address(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):
        return target
    if ":" in host and not host.startswith("["):
        host = f"[{host}]"
    if port not in (None, 443 if scheme == "https" else 80):
        host = f"{host}:{port}"
    return f"{scheme}://{host}{target}"


def as_texts(headers: RawHeaders) -> Headers:
    return [(_text(name), _text(value)) for name, value in headers]


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _as_bytes(body: object) -> bytes | None:
    if isinstance(body, str):
        return body.encode(errors="replace")
    if body is None:
        return b""
    return bytes(body) if isinstance(body, bytes | bytearray) else None
