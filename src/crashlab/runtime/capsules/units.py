"""Giving each request and each graph run a tape of its own, and saying where its app or graph is found."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from ..handoffs import job_wrappers
from ..log import Shield
from ..patching import Function, expect, part, replace, when_imported
from ..stacks import is_users, module_of
from .frozen import Freezer
from .replies import users_frames
from .tapes import Document, Unit, new_unit, open_unit, unit

FAILED_UNIT = "_crashlab_unit"
"""Set on the error that ends a graph run, which may be reported much further out."""
MAIN_ALIAS = "__mp_main__"
"""What multiprocessing also calls `__main__`."""

_OF_A_REQUEST = ("method", "scheme", "path", "root_path")
_OF_A_CONFIG = ("configurable", "recursion_limit", "max_concurrency", "tags", "metadata", "run_name")
_shield = Shield("following a request or a run")
_makers: WeakKeyDictionary[Any, Document] = WeakKeyDictionary()


def install() -> None:
    when_imported("starlette.applications", _hook_starlette)
    when_imported("fastapi.applications", lambda module: _hook_maker(module.FastAPI, "__init__"))
    when_imported("flask.app", _hook_flask)
    when_imported("langgraph.pregel", _hook_graphs)
    when_imported("langgraph.graph.state", lambda module: _hook_maker(module.StateGraph, "compile"))
    job_wrappers.append(_with_its_tape)
    when_imported("threading", _hook_threads)


def _hook_starlette(module: ModuleType) -> None:
    app = part(module, "Starlette")
    original = expect(app, "__call__", "self", "scope", "receive", "send")

    async def call(self: Any, scope: Any, receive: Any, send: Any) -> None:
        outer = open_unit()
        # A server may start the next request of a connection in the context of the last.
        if scope["type"] != "http" or "app" in scope or (outer and not outer.answered):
            await original(self, scope, receive, send)
            return
        pieces: list[bytes] = []
        asked = dict(scope)
        mine = new_unit("request", self, lambda: _asgi_request(asked, pieces))

        async def receive_noted() -> Any:
            message = await receive()
            _keep(mine, pieces, message.get("body", b""))
            return message

        async def send_noted(message: Any) -> None:
            mine.answered |= message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        token = unit.set(mine)
        try:
            await original(self, scope, receive_noted, send_noted)
        finally:
            _close(mine)
            with suppress(ValueError):
                unit.reset(token)

    replace(app, "__call__", call)
    _hook_maker(app, "__init__")


def _asgi_request(scope: Any, pieces: list[bytes]) -> Document:
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"]]
    head = {name: scope[name] for name in _OF_A_REQUEST if name in scope}
    return _request({**head, "query": scope.get("query_string", b"").decode("latin-1")}, headers, pieces)


def _hook_flask(module: ModuleType) -> None:
    app = part(module, "Flask")
    original = expect(app, "wsgi_app", "self", "environ", "start_response")

    def wsgi_app(self: Any, environ: Any, start_response: Any) -> Any:
        if open_unit():
            return original(self, environ, start_response)
        pieces: list[bytes] = []
        mine = new_unit("request", self, lambda: _wsgi_request(environ, pieces))
        environ["wsgi.input"] = _Input(environ["wsgi.input"], partial(_keep, mine, pieces))
        token = unit.set(mine)
        try:
            return original(self, environ, start_response)
        finally:
            _close(mine)
            unit.reset(token)

    replace(app, "wsgi_app", wsgi_app)
    _hook_maker(app, "__init__")


class _Input:
    def __init__(self, stream: Any, keep: Function) -> None:
        self.read = lambda *size: keep(stream.read(*size))
        self.readline = lambda *size: keep(stream.readline(*size))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.readline, b"")


def _wsgi_request(environ: Any, pieces: list[bytes]) -> Document:
    names = [name for name in environ if name.startswith("HTTP_") or name == "CONTENT_TYPE"]
    headers = [(name.removeprefix("HTTP_").replace("_", "-").lower(), environ[name]) for name in names]
    head = {"method": environ["REQUEST_METHOD"], "path": environ["PATH_INFO"]}
    return _request({**head, "query": environ.get("QUERY_STRING", "")}, headers, pieces)


def _request(head: Document, headers: list[tuple[str, str]], pieces: list[bytes]) -> Document:
    from ..redaction import redact, redact_value
    from . import secrecy

    secrecy.learn_from(headers)
    return {
        **redact_value(head),
        "query": redact(f"?{head['query']}")[1:],
        "headers": [(name, redact_value(value, name)) for name, value in headers],
        **secrecy.body(pieces),
    }


def _keep(mine: Unit, pieces: list[bytes], piece: bytes) -> bytes:
    mine.spend(len(piece))
    if not mine.full:
        pieces.append(piece)
    return piece


def _close(mine: Unit) -> None:
    """A connection or a task that the request started may keep its context for long."""
    mine.open, mine.entries, mine.given = False, [], None


def _hook_graphs(module: ModuleType) -> None:
    graph = part(module, "Pregel")
    original = expect(graph, "stream", "self", "input", "config")
    original_async = expect(graph, "astream", "self", "input", "config")

    # The tape is current only while the graph works: its reader may read several graphs in turn.
    def stream(self: Any, input: Any, config: Any = None, **options: Any) -> Iterator[Any]:
        steps = original(self, input, config, **options)
        if (mine := _graph_unit(self, input, config, options, is_async=False)) is None:
            yield from steps
            return
        try:
            while (step := _run_in(mine, next, steps, steps)) is not steps:
                yield step
        finally:
            steps.close()
            mine.open = False

    async def astream(self: Any, input: Any, config: Any = None, **options: Any) -> AsyncIterator[Any]:
        steps = original_async(self, input, config, **options)
        mine = _graph_unit(self, input, config, options, is_async=True)
        try:
            while True:
                token = unit.set(mine or unit.get())
                try:
                    step = await anext(steps, steps)
                except Exception as error:
                    _tag(error, mine)
                    raise
                finally:
                    try:  # noqa: SIM105  # This runs at every step.
                        unit.reset(token)
                    except ValueError:
                        pass
                if step is steps:
                    return
                yield step
        finally:
            await steps.aclose()
            if mine:
                mine.open = False

    replace(graph, "stream", stream)
    replace(graph, "astream", astream)


def _tag(error: Exception, mine: Unit | None) -> None:
    if mine:
        vars(error)[FAILED_UNIT] = _Unpicklable([mine])


class _Unpicklable(list[Unit]):
    """An error may be copied, or sent to another process. Its tape stays here."""

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ()


def _graph_unit(graph: Any, input: Any, config: Any, options: Document, *, is_async: bool) -> Unit | None:
    with _shield:
        if open_unit() is None:
            from ..redaction import redact_value

            settings = {name: config[name] for name in _OF_A_CONFIG if name in (config or ())}
            given = Freezer().freeze({"input": input, "config": settings, "options": options})
            has = {"async": is_async, "saver": bool(graph.checkpointer), "store": graph.store is not None}
            return new_unit("graph", graph, lambda: {**redact_value(given), **has})
    return None


def _with_its_tape(job: Function) -> Function:
    return partial(_run_in, mine, job) if (mine := unit.get()) else job


def _hook_threads(module: ModuleType) -> None:
    original = module.Thread.start

    def start(self: Any) -> Any:
        # A library's thread goes on to serve other requests.
        if (mine := unit.get()) and is_users(sys._getframe(1).f_code.co_filename):
            self.run = partial(_run_in, mine, self.run)
        return original(self)

    replace(module.Thread, "start", start)


def _run_in(mine: Unit, function: Function, /, *args: Any, **kwargs: Any) -> Any:
    token = unit.set(mine)
    try:
        return function(*args, **kwargs)
    except Exception as error:
        _tag(error, mine)
        raise
    finally:
        unit.reset(token)


def _hook_maker(owner: Any, name: str) -> None:
    """Notes the function of the app's that made an app or a graph, in case no module holds that."""
    original = getattr(owner, name)

    def make(self: Any, *args: Any, **kwargs: Any) -> Any:
        made = original(self, *args, **kwargs)
        with _shield:
            for frame in users_frames()[:1]:
                function = frame.f_globals.get(frame.f_code.co_name)
                is_global = getattr(function, "__code__", None) is frame.f_code
                if is_global and frame.f_code.co_argcount == len(function.__defaults__ or ()):  # type: ignore[union-attr]
                    module = module_of(frame).replace(MAIN_ALIAS, "__main__")
                    way = {"module": module, "path": [frame.f_code.co_name], "call": True}
                    _makers[self if made is None else made] = way
        return made

    replace(owner, name, make)


def users_modules() -> dict[str, ModuleType]:
    files = {
        name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()
    }
    files.pop(MAIN_ALIAS, None)
    return {
        name: sys.modules[name] for name, file in files.items() if isinstance(file, str) and is_users(file)
    }


def ways_to(subject: Any) -> list[Document]:
    """How another process can get this app or graph, best first."""
    modules = users_modules().items()
    held = [(name, path, value) for name, module in modules for path, value in _within(module, 3)]

    def holders(wanted: object) -> list[Document]:
        ways = [{"module": name, "path": path} for name, path, value in held if value is wanted]
        return sorted(ways, key=lambda way: (way["module"] == "__main__", len(way["path"])))[:2]

    makers = [_makers[subject]] if subject in _makers else []
    # The builder comes last, as it does not know what the graph was compiled with.
    return [*holders(subject), *makers, *(holders(subject.builder) if hasattr(subject, "builder") else ())]


def _within(holder: Any, depth: int) -> Iterator[tuple[list[str], Any]]:
    """The variables of a module, and what the small dicts and the app's own objects among them hold."""
    for name, value in list((holder if type(holder) is dict else vars(holder)).items()):
        if isinstance(name, str) and not name.startswith("__"):
            yield [name], value
            home = getattr(sys.modules.get(type(value).__module__), "__file__", None)
            is_record = home and is_users(home) and type(value).__dictoffset__
            if depth > 1 and (is_record or (type(value) is dict and len(value) <= 50)):
                yield from (([name, *path], inner) for path, inner in _within(value, depth - 1))
