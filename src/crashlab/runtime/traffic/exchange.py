"""A request with what came back, and the reply that can be given in the network's place."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import ClassVar

from ..log import Shield

Headers = list[tuple[str, str]]

_shield = Shield("following an HTTP request")


class Exchange:
    """One request on the wire. Listeners only read it, and call `keep` and `on_end`."""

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

    def __init__(self, client: str, method: str, url: str, headers: Headers, body: object) -> None:
        self.client = client
        self.method = method
        self.url = url
        self.request_headers = headers
        self.request_body = body.encode(errors="replace") if isinstance(body, str) else _if_bytes(body)
        """None for a file or a generator, which only the client may read."""
        self.headers: Headers = []
        self.began = time.monotonic()
        self._room = 0
        self._pieces: list[bytes] = []
        self._callbacks: list[Callable[[Exchange], None]] = []

    def keep(self, most_bytes: int) -> None:
        """Keep the start of the reply's body, as the app reads it."""
        self._room = max(self._room, most_bytes)

    def on_end(self, callback: Callable[[Exchange], None]) -> None:
        """Call back once, in any thread, when the reply is read to its end, is closed or has failed."""
        self._callbacks.append(callback)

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

    @property
    def followed(self) -> bool:
        return bool(self._room or self._callbacks)

    @property
    def kept_bytes(self) -> int:
        return sum(map(len, self._pieces))

    def receive_head(self, status: int, reason: str, headers: Headers) -> None:
        self.status, self.reason, self.headers = status, reason, headers

    def receive(self, piece: bytes) -> None:
        self.heard = time.monotonic()
        if len(piece) > self._room:
            self.overflowed = True
        if self._room and piece:
            self._pieces.append(bytes(piece[: self._room]))
            self._room -= len(self._pieces[-1])

    def end(self, error: BaseException | None = None) -> None:
        if self.ended is None:
            self.ended, self.error = time.monotonic(), error
            while self._callbacks:
                with _shield:
                    self._callbacks.pop(0)(self)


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


def begin(describe: Callable[[], Exchange]) -> tuple[Exchange | None, Answer | None]:
    """Announce a request. Gives its exchange if anyone follows it, and its answer if it must not go out."""
    exchange = None
    with _shield:
        exchange = describe()
    if exchange is None:
        return None, None
    for listener in Tap.listeners:
        with _shield:
            listener(exchange)
    return exchange if exchange.followed else None, Tap.answerer(exchange) if Tap.answerer else None


def texts(headers: Iterable[tuple[object, object]]) -> Headers:
    return [(_text(name), _text(value)) for name, value in headers]


def address(scheme: str, host: str, port: int | None, target: str) -> str:
    if not target.startswith("/"):
        return target
    if ":" in host and not host.startswith("["):
        host = f"[{host}]"
    if port not in (None, 443 if scheme == "https" else 80):
        host = f"{host}:{port}"
    return f"{scheme}://{host}{target}"


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def _if_bytes(body: object) -> bytes | None:
    if body is None:
        return b""
    return bytes(body) if isinstance(body, bytes | bytearray) else None
