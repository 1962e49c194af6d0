"""Running one recorded request or graph run: its app is imported and called, with no server."""

from __future__ import annotations

import asyncio
import inspect
import io
import sys
from importlib import import_module, util
from typing import Any

from .frozen import thaw
from .playback import Playback
from .replies import pieces_of
from .tapes import Document
from .units import MAIN_ALIAS

_SERVER_ERROR = 500


def rerun() -> int:
    start = Playback.current.capsule["start"]
    sys.path[:1] = start["path"]
    sys.argv[:] = start["arguments"]
    subject, given = _subject(start), start["given"]
    if start["kind"] == "graph":
        _run_graph(subject, given)
        return 0
    body = b"".join(pieces_of(given))
    outdated = ("content-length", "transfer-encoding")
    headers = [(name, value) for name, value in given["headers"] if name not in outdated]
    headers.append(("content-length", str(len(body))))
    if hasattr(subject, "wsgi_app"):
        status = _serve_wsgi(subject, given, headers, body)
    else:
        status = asyncio.run(_serve_asgi(subject, given, headers, body))
    if status in (401, 403) and not Playback.current.crashed:
        Playback.current.give_up(
            f"The app refused the request with status {status}: a capsule has a stand-in for its credentials."
        )
    print(f"crashlab: the request was answered with status {status}.", file=sys.stderr)
    return int(status >= _SERVER_ERROR or Playback.current.crashed)


def _subject(start: Document) -> Any:
    for way in start["ways"]:
        found: Any = (
            _main(start["arguments"]) if way["module"] == "__main__" else import_module(way["module"])
        )
        for name in way["path"]:
            found = found.get(name) if isinstance(found, dict) else getattr(found, name, None)
        if found is not None and way.get("call"):
            found = found()
            found = asyncio.run(found) if inspect.iscoroutine(found) else found
        if any(hasattr(found, mark) for mark in ("router", "wsgi_app", "astream", "compile")):
            return found
    tried = ", ".join(f"{way['module']}:{'.'.join(way['path'])}" for way in start["ways"])
    return Playback.current.give_up(
        f"Importing the project does not give the app or graph that ran: {tried}."
    )


def _main(arguments: list[str]) -> Any:
    """The program's own module, without what it does only as a program."""
    if arguments[0] == "-m":
        module = import_module(arguments[1])
    elif (module := sys.modules.get("crashlab_main")) is None:  # type: ignore[assignment]
        spec: Any = util.spec_from_file_location("crashlab_main", arguments[0])
        module = sys.modules[spec.name] = util.module_from_spec(spec)
        spec.loader.exec_module(module)
    sys.modules["__main__"] = sys.modules[MAIN_ALIAS] = module
    return module


def _run_graph(graph: Any, given: Document) -> None:
    graph = graph if hasattr(graph, "astream") else graph.compile()
    if given["saver"] and not graph.checkpointer:
        graph.checkpointer = import_module("langgraph.checkpoint.memory").MemorySaver()
    if given["store"] and graph.store is None:
        graph.store = import_module("langgraph.store.memory").InMemoryStore()
    input, config, options = thaw([given["input"], given["config"], given["options"]])

    async def run() -> None:
        async for _ in graph.astream(input, config, **options):
            pass

    if given["async"]:
        asyncio.run(run())
    else:
        for _ in graph.stream(input, config, **options):
            pass


def _serve_wsgi(app: Any, given: Document, headers: list[tuple[str, str]], body: bytes) -> int:
    from wsgiref.util import setup_testing_defaults

    environ: dict[str, Any] = {"wsgi.input": io.BytesIO(body), "wsgi.errors": sys.stderr}
    environ.update(REQUEST_METHOD=given["method"], PATH_INFO=given["path"], QUERY_STRING=given["query"])
    for name, value in headers:
        prefix = "" if name in ("content-type", "content-length") else "HTTP_"
        environ[prefix + name.upper().replace("-", "_")] = value
    setup_testing_defaults(environ)
    statuses = []
    for _ in app(environ, lambda status, *_: statuses.append(status)):
        pass
    return int(statuses[-1].split()[0])


async def _serve_asgi(app: Any, given: Document, headers: list[tuple[str, str]], body: bytes) -> int:
    from urllib.parse import quote

    inbox: asyncio.Queue[Document] = asyncio.Queue()
    inbox.put_nowait({"type": "http.request", "body": body})
    statuses = []

    async def send(message: Document) -> None:
        if message["type"] == "http.response.start":
            statuses.append(message["status"])
        elif not message.get("more_body"):
            inbox.put_nowait({"type": "http.disconnect"})

    async with app.router.lifespan_context(app) as state:
        scope: Document = {
            **{name: given[name] for name in ("method", "scheme", "path", "root_path") if name in given},
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "raw_path": quote(given["path"]).encode(),
            "query_string": given["query"].encode("latin-1"),
            "headers": [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers],
            "client": ("127.0.0.1", 0),
            "server": ("127.0.0.1", 80),
            "state": dict(state or {}),
        }
        await app(scope, inbox.get, send)
    return statuses[0] if statuses else _SERVER_ERROR
