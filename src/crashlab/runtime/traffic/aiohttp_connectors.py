"""aiohttp, between asking its connector for a connection and reading the reply from it.

An answer goes through aiohttp's own parser, so the app gets a real response with its redirects and cookies.
"""

from __future__ import annotations

import asyncio
import sys
from collections import deque
from collections.abc import Iterable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from ..log import Shield
from ..patching import expect, part, replace
from .exchange import Answer, Exchange, begin

_DRAIN_SECONDS = 0.01
_sending: ContextVar[tuple[Exchange | None, Answer | None]] = ContextVar("crashlab_aiohttp")
_shield = Shield("following an aiohttp reply")
_finishing: set[asyncio.Task[None]] = set()


def hook(module: ModuleType) -> None:
    connector, response = part(module, "BaseConnector"), part(module, "ClientResponse")
    reader = part(sys.modules["aiohttp.streams"], "StreamReader")
    protocol = part(sys.modules["aiohttp.client_proto"], "ResponseHandler")
    original_prepare = expect(protocol, "set_response_params", "self")
    original_connect = expect(connector, "connect", "self", "req")
    original_start = expect(response, "start", "self", "connection")
    original_fail = expect(reader, "set_exception", "self", "exc")
    original_close = expect(response, "_notify_content", "self")

    async def connect(self: Any, req: Any, *args: Any, **kwargs: Any) -> Any:
        exchange, answer = begin(_describe, req)
        try:
            if answer is None:
                connection = await original_connect(self, req, *args, **kwargs)
            else:
                connection = _pretend_to_connect(self, req)
        except BaseException as error:
            if exchange:
                exchange.end(error)
            raise
        # The same task goes on to start(). A proxy's reply to CONNECT has been through there already.
        _sending.set((exchange, answer))
        return connection

    def set_response_params(self: Any, **options: Any) -> Any:
        exchange, _ = _sending.get((None, None))
        if exchange:
            exchange.decompressed = options.get("auto_decompress", True)
        return original_prepare(self, **options)

    async def start(self: Any, connection: Any) -> Any:
        exchange, answer = _sending.get((None, None))
        _sending.set((None, None))
        try:
            if answer:
                await _pretend_to_receive(self, connection, answer)
            started = await original_start(self, connection)
        except BaseException as error:
            if exchange:
                exchange.end(error)
            raise
        if exchange:
            with _shield:
                _follow(self, exchange)
        if answer and answer.error:
            _finishing.add(task := asyncio.ensure_future(_fail_once_read(self, answer)))
            task.add_done_callback(_finishing.discard)
        return started

    def set_exception(self: Any, exc: BaseException, *args: Any, **kwargs: Any) -> Any:
        _end(self, exc)
        return original_fail(self, exc, *args, **kwargs)

    def _notify_content(self: Any) -> Any:
        # aiohttp marks a closed body with an error, which is none of the exchange's.
        _end(self.content, None)
        return original_close(self)

    replace(connector, "connect", connect)
    replace(protocol, "set_response_params", set_response_params)
    replace(response, "start", start)
    replace(response, "_notify_content", _notify_content)
    replace(reader, "set_exception", set_exception)


def _describe(request: Any) -> Exchange:
    body = getattr(request.body, "_value", request.body)
    return Exchange("aiohttp", request.method, str(request.url), list(request.headers.items()), body)


class _Tee(deque[bytes]):
    """A stream's buffer. The stream itself has slots, and takes no hook of its own."""

    exchange: Exchange

    def append(self, piece: bytes) -> None:
        self.exchange.receive(piece)
        super().append(piece)


def _follow(response: Any, exchange: Exchange) -> None:
    exchange.receive_head(response.status, response.reason or "", response.raw_headers)
    content = response.content
    for piece in getattr(content, "_buffer", ()):
        exchange.receive(piece)
    if content.is_eof() or content.exception():
        exchange.end(content.exception())
        return
    content._buffer = _Tee(content._buffer)
    content._buffer.exchange = exchange
    content.on_eof(exchange.end)


def _end(content: Any, error: BaseException | None) -> None:
    if isinstance(buffer := getattr(content, "_buffer", None), _Tee):
        buffer.exchange.end(error)


def _pretend_to_connect(connector: Any, request: Any) -> Any:
    protocol = connector._factory()
    protocol.connection_made(_Transport())
    protocol.force_close()
    connection = sys.modules["aiohttp.connector"].Connection
    return connection(connector, request.connection_key, protocol, asyncio.get_running_loop())


async def _pretend_to_receive(response: Any, connection: Any, answer: Answer) -> None:
    with response._timer:
        if response._writer is not None:
            await response._writer
        await _sleep(answer.pauses)
    if answer.status is None and answer.error:
        raise answer.error
    connection.protocol.data_received(answer.wire(chunked=False))


async def _fail_once_read(response: Any, answer: Answer) -> None:
    # A stream that has an error hands out none of what it still holds.
    while response.content._buffer and not response.closed:
        await asyncio.sleep(_DRAIN_SECONDS)
    await _sleep(answer.last_pauses)
    response.content.set_exception(answer.error)


async def _sleep(pauses: Iterable[float]) -> None:
    for seconds in pauses:
        await asyncio.sleep(seconds)


class _Transport(asyncio.Transport):
    def is_closing(self) -> bool:
        return False

    def _ignore(self, *args: object) -> None:
        pass

    write = writelines = close = abort = pause_reading = resume_reading = _ignore  # type: ignore[assignment]
