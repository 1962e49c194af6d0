"""Starlette and FastAPI: an error that ends a request, even if the app answers with a 500 of its own."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from ..log import Shield
from ..patching import expect, part, replace, when_imported
from ..stacks import module_of

_shield = Shield("watching a request")
# A list, so that what a task or a thread of the request adds is seen by the request itself.
_graph_errors: ContextVar[list[BaseException] | None] = ContextVar("crashlab.graph_errors", default=None)


def hook(report: Callable[[BaseException, str], None], module: ModuleType) -> None:
    middleware = part(module, "ServerErrorMiddleware")
    original = expect(middleware, "__call__", "self", "scope", "receive", "send")

    async def call(self: Any, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "lifespan":
            await original(self, scope, receive, send)
            return
        errors: list[BaseException] = []
        status = 0

        async def watched_send(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        outer = _graph_errors.get()
        _graph_errors.set(errors)
        try:
            await original(self, scope, receive, watched_send)
        except Exception as error:
            report(error, "request")
            raise
        else:
            if errors and status >= 500:
                report(errors[-1], "request")
        finally:
            errors.clear()
            _graph_errors.set(outer)

    replace(middleware, "__call__", call)
    when_imported("langchain_core.callbacks.manager", _hook_graph_errors)


def _hook_graph_errors(module: ModuleType) -> None:
    """A graph tells its callback manager of the error that ends it, even when nobody listens."""
    manager = part(module, "CallbackManagerForChainRun")
    async_manager = part(module, "AsyncCallbackManagerForChainRun")
    original = expect(manager, "on_chain_error", "self", "error")
    async_original = expect(async_manager, "on_chain_error", "self", "error")

    def on_chain_error(self: Any, error: BaseException, *args: Any, **kwargs: Any) -> Any:
        _note(error)
        return original(self, error, *args, **kwargs)

    async def on_async_chain_error(self: Any, error: BaseException, *args: Any, **kwargs: Any) -> Any:
        _note(error)
        return await async_original(self, error, *args, **kwargs)

    replace(manager, "on_chain_error", on_chain_error)
    replace(async_manager, "on_chain_error", on_async_chain_error)


def _note(error: BaseException) -> None:
    with _shield:
        errors, entry = _graph_errors.get(), getattr(error, "__traceback__", None)
        if (
            errors is not None
            and entry is not None
            and module_of(entry.tb_frame).startswith("langgraph.pregel")
        ):
            errors[:] = [error]
