"""The last replies that the app's own code asked for. They are kept as bytes, and read only at a crash."""

from __future__ import annotations

import sys
from collections import deque
from operator import attrgetter
from typing import ClassVar

from . import traffic
from .askers import Asker, askers
from .traffic import Exchange

_MOST_REPLIES = 64
# A streamed token takes some 300 bytes, and the stop reason comes last.
_LONGEST_BODY = 2 * 2**20
_MOST_BYTES = 4 * 2**20
_REQUEST_END = 16 * 2**10


class Kept:
    """An exchange, with the lines that asked for it."""

    __slots__ = ("askers", "broke", "exchange", "size")

    def __init__(self, exchange: Exchange, asked_by: tuple[Asker, ...]) -> None:
        self.exchange = exchange
        self.askers = asked_by
        self.broke = False
        self.size = 0

    def _end(self, exchange: Exchange) -> None:
        self.broke = exchange.error is not None
        # Other listeners share the exchange. This copy holds on to no frame, credential or long prompt.
        slim = object.__new__(Exchange)
        vars(slim).update(vars(exchange), error=None, request_headers=[])
        sent = exchange.request_body or b""
        if len(sent) > 2 * _REQUEST_END:
            slim.request_body = sent[:_REQUEST_END] + sent[-_REQUEST_END:]
        self.exchange, self.size = slim, exchange.kept_bytes
        excess = sum(map(attrgetter("size"), Log.recent.copy())) - _MOST_BYTES
        while excess > 0 and Log.recent:
            excess -= Log.recent.popleft().size


class Log:
    recent: ClassVar[deque[Kept]] = deque(maxlen=_MOST_REPLIES)
    count = 0
    """Of all that were ever asked for."""


def install() -> None:
    traffic.listen(_began)


def _began(exchange: Exchange) -> None:
    # Telemetry and the like are sent by threads that work for no line of the app.
    if asked_by := askers(sys._getframe(1)):
        kept = Kept(exchange, asked_by)
        exchange.keep(_LONGEST_BODY)
        exchange.on_end(kept._end)
        Log.recent.append(kept)
        Log.count += 1
