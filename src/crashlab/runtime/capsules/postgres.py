"""In a replay, psycopg connects only once a connection is used.

An app opens a connection or a pool for its saver or store, which a replay keeps in memory, so nothing ever
uses it. A query of the app's own does connect, and is stopped and named.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from types import ModuleType
from typing import Any

from ..patching import Function, part, replace, when_imported


def connect_late() -> None:
    def hook(_: ModuleType) -> None:
        when_imported("psycopg", _hook_psycopg)

    when_imported("langgraph.checkpoint.postgres", hook)


def _hook_psycopg(psycopg: Any) -> None:
    connect = psycopg.Connection.connect

    def unopened(conninfo: str = "", **options: Any) -> _Unopened:
        return _Unopened(partial(connect, conninfo, **options))

    psycopg.connect = unopened
    psycopg.Connection.connect = staticmethod(unopened)
    psycopg.AsyncConnection.connect = staticmethod(unopened)
    when_imported("psycopg_pool", partial(_hook_pools, unopened))


def _hook_pools(unopened: Function, module: ModuleType) -> None:
    def hook(pool: Any) -> None:
        make = pool.__init__

        def make_closed(self: Any, *args: Any, **options: Any) -> None:
            make(self, *args, **{**options, "open": False})

        replace(pool, "__init__", make_closed)
        replace(pool, "getconn", lambda self, timeout=None: unopened(self.conninfo))
        for name in ("open", "wait", "check", "putconn"):
            replace(pool, name, do_nothing)

    hook(part(module, "ConnectionPool"))
    hook(part(module, "AsyncConnectionPool"))


class Ready:
    """Gives itself to `await`, `with` and `async with`, so that it serves sync and async code alike."""

    def __await__(self) -> Any:
        yield from ()
        return self

    def __enter__(self) -> Any:
        return self

    async def __aenter__(self) -> Any:
        return self.__enter__()

    def __exit__(self, *_: object) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        pass


def do_nothing(*args: Any, **kwargs: Any) -> Ready:
    return Ready()


class _Unopened(Ready):
    close = commit = set_autocommit = do_nothing

    def __init__(self, connect: Callable[[], Any]) -> None:
        self._connect = cache(connect)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._connect(), name)
