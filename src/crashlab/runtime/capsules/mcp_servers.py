"""MCP servers over stdio. A call is an exchange, whose body is all that the server said up to its answer."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..log import Shield
from ..patching import expect, part, replace, when_imported
from ..traffic import Answer, Exchange
from . import FOLDER_VARIABLE, replies
from .tapes import running

_SPAWN = "_create_platform_compatible_process"
_shield = Shield("recording an MCP server")


def record() -> None:
    async def spawn(original: Any, name: str, options: dict[str, Any]) -> Any:
        if options.get("env"):
            options["env"] = {key: value for key, value in options["env"].items() if key != FOLDER_VARIABLE}
        return _Recorded(await original(**options), name)

    _hook_spawn(spawn)
    when_imported("mcp.shared.message", _hook_messages)


def replay(answer: Callable[[Exchange], Answer]) -> None:
    async def spawn(original: Any, name: str, options: dict[str, Any]) -> Any:
        # The client waits for a real process to end, and signals it. This one ends with its input.
        idler = {"command": sys.executable, "args": ["-c", "import sys; sys.stdin.read()"]}
        return _Replayed(await original(**{**options, **idler, "env": {}, "cwd": None}), name, answer)

    _hook_spawn(spawn)


def _hook_spawn(spawn: Callable[..., Any]) -> None:
    def hook(module: ModuleType) -> None:
        original = expect(module, _SPAWN, "command", "args")

        async def create(**options: Any) -> Any:
            # Neither the interpreter nor the folders are the same on another machine.
            words = [os.path.basename(word) for word in (options["command"], *options["args"])]
            return await spawn(original, " ".join(words[words[0].startswith("python") :]), options)

        replace(module, _SPAWN, create)

    when_imported("mcp.client.stdio", hook)


def _hook_messages(module: ModuleType) -> None:
    """One task writes for all who share a session, but each of them makes its own messages."""
    message = part(module, "SessionMessage")
    original = message.__init__

    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        self._crashlab_tapes = running()

    replace(message, "__init__", init)


def _call_in(line: bytes, server: str) -> tuple[Any, Exchange | None]:
    message = json.loads(line)
    if "id" not in message or "method" not in message:
        return None, None
    return message["id"], Exchange("mcp", "MCP", f"stdio:{server}/{message['method']}", [], line)


class _Proxy:
    def __init__(self, inner: Any, **own: Any) -> None:
        vars(self).update(own, _inner=inner)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    async def __aenter__(self) -> Any:
        await self._inner.__aenter__()
        return self

    async def __aexit__(self, *outcome: Any) -> Any:
        return await self._inner.__aexit__(*outcome)


class _Recorded(_Proxy):
    def __init__(self, process: Any, name: str) -> None:
        super().__init__(process)
        self.stdin = _Proxy(process.stdin, send=self._send)
        self.stdout = _Proxy(process.stdout, receive=self._receive)
        self._name = name
        self._calls: dict[Any, Exchange] = {}
        self._unread = b""

    async def _send(self, line: bytes) -> None:
        with _shield:
            number, exchange = _call_in(line, self._name)
            if exchange:
                writing = sys._getframe(1).f_locals.get("session_message")
                replies.record(exchange, getattr(writing, "_crashlab_tapes", None))
                self._calls[number] = exchange
        await self._inner.stdin.send(line)

    async def _receive(self, *size: Any) -> bytes:
        try:
            piece: bytes = await self._inner.stdout.receive(*size)
        except Exception:
            while self._calls:
                self._calls.popitem()[1].end(ConnectionError("the server ended"))
            raise
        *lines, self._unread = (self._unread + piece).split(b"\n")
        for line in lines:
            with _shield:
                self._file(line)
        return piece

    def _file(self, line: bytes) -> None:
        try:
            message = json.loads(line)
            answered = None if "method" in message else self._calls.pop(message["id"], None)
        except (ValueError, TypeError, KeyError):
            answered = None
        if answered:
            answered.receive_head(200, "", [])
            answered.receive(line + b"\n")
            answered.end()
        elif len(self._calls) == 1:  # Among several, a notification could be another request's.
            next(iter(self._calls.values())).receive(line + b"\n")


class _Replayed(_Proxy):
    def __init__(self, process: Any, name: str, answer: Callable[[Exchange], Answer]) -> None:
        import asyncio

        super().__init__(process)
        self.stdin = _Proxy(process.stdin, send=self._send, aclose=self._close)
        self.stdout = _Proxy(process.stdout, receive=self._receive)
        self._name, self._answer = name, answer
        self._said: asyncio.Queue[bytes | BaseException | None] = asyncio.Queue()
        self._tasks: list[Any] = []

    async def _send(self, line: bytes) -> None:
        import asyncio

        async def say(answer: Answer) -> None:
            for seconds in answer.pauses:
                await asyncio.sleep(seconds)
            for piece in answer.pieces:
                self._said.put_nowait(piece)
            for seconds in answer.last_pauses:
                await asyncio.sleep(seconds)
            if answer.error:
                self._said.put_nowait(answer.error)

        if exchange := _call_in(line, self._name)[1]:
            self._tasks.append(asyncio.ensure_future(say(self._answer(exchange))))

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._said.put_nowait(None)
        await self._inner.stdin.aclose()

    async def _receive(self, *size: Any) -> bytes:
        said = await self._said.get()
        if isinstance(said, bytes):
            return said
        self._said.put_nowait(None)
        if said is None or isinstance(said, Exception):
            raise sys.modules["anyio"].EndOfStream
        raise said
