"""One request to the server. Imported by the sender's thread, as it is slow to load."""

from __future__ import annotations

import gzip
import json
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib import request

from ..events import Event, encode
from ..redaction import redact
from .dsn import Dsn

_TIMEOUT_SECONDS = 10
_LONGEST_REPLY = 65_536
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


class Reply(NamedTuple):
    status: int | None
    """None when the server was not reached."""
    problem: str = ""
    guards: list[object] | None = None
    retry_after: float = 0


def pack(event: Event) -> bytes:
    return gzip.compress(encode(event), compresslevel=6)


class Poster:
    def __init__(self, dsn: Dsn) -> None:
        self._dsn = dsn
        # No handler for redirects: the key goes to the host in the DSN, and nowhere else.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(
            request.HTTPSHandler() if dsn.url.startswith("https") else request.HTTPHandler()
        )
        if dsn.host not in _LOOPBACK:
            self._opener.add_handler(request.ProxyHandler())

    def post(self, body: bytes) -> Reply:
        headers = {
            "Authorization": f"Bearer {self._dsn.key}",
            "Content-Encoding": "gzip",
            "Content-Type": "application/json",
            "User-Agent": "crashlab",
        }
        try:
            with self._opener.open(
                request.Request(self._dsn.url, body, headers), None, _TIMEOUT_SECONDS
            ) as reply:
                delay = reply.headers.get("Retry-After", "")
                guards = _guards_in(reply.read(_LONGEST_REPLY)) if reply.status == 200 else None
                return Reply(
                    reply.status, f"status {reply.status}", guards, int(delay) if delay.isdecimal() else 0
                )
        except (OSError, HTTPException, ValueError) as error:
            # It may quote the address of a proxy, with its password.
            return Reply(None, redact(str(error)))


def _guards_in(body: bytes) -> Any:
    try:
        guards = json.loads(body)["guards"]
    except (ValueError, TypeError, KeyError):
        return None
    return guards if isinstance(guards, list) else None
