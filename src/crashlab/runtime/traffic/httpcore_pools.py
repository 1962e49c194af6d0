"""httpx and httpx2, at the connection pools of httpcore and httpcore2 that every real transport uses."""

from __future__ import annotations

import sys
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import lru_cache
from types import ModuleType
from typing import Any

from ..patching import expect, part, replace
from .exchange import Answer, Exchange, address, begin


def hook(module: ModuleType) -> None:
    pool, async_pool = part(module, "ConnectionPool"), part(module, "AsyncConnectionPool")
    send = expect(pool, "handle_request", "self", "request")
    send_async = expect(async_pool, "handle_async_request", "self", "request")
    client = module.__name__.replace("httpcore", "httpx")

    def respond(answer: Answer, stream: object) -> Any:
        if answer.status is None and answer.error:
            raise answer.error
        return module.Response(
            answer.status,
            headers=[
                (name.encode("latin-1", "replace"), value.encode("latin-1", "replace"))
                for name, value in answer.headers
            ],
            content=stream,
            extensions={"http_version": b"HTTP/1.1", "reason_phrase": answer.reason.encode()},
        )

    def handle_request(self: Any, request: Any) -> Any:
        exchange, answer = begin(_describe, client, request)
        try:
            if answer is None:
                response = send(self, request)
            else:
                _sleep(answer.pauses)
                response = respond(answer, _given(answer))
        except BaseException as error:
            if exchange:
                exchange.end(error)
            raise
        if exchange:
            response.stream = _Stream(response, exchange)
        return response

    async def handle_async_request(self: Any, request: Any) -> Any:
        exchange, answer = begin(_describe, client, request)
        try:
            if answer is None:
                response = await send_async(self, request)
            else:
                await _sleep_async(answer.pauses)
                response = respond(answer, _given_async(answer))
        except BaseException as error:
            if exchange:
                exchange.end(error)
            raise
        if exchange:
            response.stream = _AsyncStream(response, exchange)
        return response

    replace(pool, "handle_request", handle_request)
    replace(async_pool, "handle_async_request", handle_async_request)


def _describe(client: str, request: Any) -> Exchange:
    url = request.url
    method, where = _request_line(request.method, url.scheme, url.host, url.port, url.target)
    return Exchange(
        client, method, where, request.headers, getattr(request.stream, "_stream", request.stream)
    )


@lru_cache(maxsize=64)
def _request_line(
    method: bytes, scheme: bytes, host: bytes, port: int | None, target: bytes
) -> tuple[str, str]:
    return method.decode(), address(scheme.decode(), host.decode(), port, target.decode("latin-1"))


class _Tee:
    # No generators: one more of those would change when the app's streams are finalised.
    _pieces: Any

    def __init__(self, response: Any, exchange: Exchange) -> None:
        self._stream = response.stream
        self._exchange = exchange
        reason = response.extensions.get("reason_phrase", b"").decode("latin-1")
        exchange.receive_head(response.status, reason, response.headers)


class _Stream(_Tee):
    def __iter__(self) -> _Stream:
        self._pieces = iter(self._stream)
        return self

    def __next__(self) -> bytes:
        try:
            piece: bytes | None = next(self._pieces, None)
        except BaseException as error:
            self._exchange.end(error)
            raise
        if piece is None:
            self._exchange.end()
            raise StopIteration
        self._exchange.receive(piece)
        return piece

    def close(self) -> None:
        self._exchange.end()
        self._stream.close()


class _AsyncStream(_Tee):
    def __aiter__(self) -> _AsyncStream:
        self._pieces = aiter(self._stream)
        return self

    async def __anext__(self) -> bytes:
        try:
            piece: bytes = await anext(self._pieces)
        except BaseException as error:
            self._exchange.end(None if isinstance(error, StopAsyncIteration) else error)
            raise
        self._exchange.receive(piece)
        return piece

    async def aclose(self) -> None:
        self._exchange.end()
        await self._stream.aclose()


def _given(answer: Answer) -> Iterator[bytes]:
    yield from answer.pieces
    _sleep(answer.last_pauses)
    if answer.error:
        raise answer.error


async def _given_async(answer: Answer) -> AsyncIterator[bytes]:
    for piece in answer.pieces:
        yield piece
    await _sleep_async(answer.last_pauses)
    if answer.error:
        raise answer.error


def _sleep(pauses: Iterable[float]) -> None:
    for seconds in pauses:
        time.sleep(seconds)


async def _sleep_async(pauses: Iterable[float]) -> None:
    for seconds in pauses:
        # anyio knows whether asyncio or trio is running.
        await (sys.modules.get("anyio") or sys.modules["asyncio"]).sleep(seconds)
