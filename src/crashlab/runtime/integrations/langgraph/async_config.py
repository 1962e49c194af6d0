"""Guard: async-run-config.

Before Python 3.11 a task cannot be started in a given context, so LangGraph does not set the run config for
async nodes. Setting it in the node's own task needs no such thing.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from types import ModuleType
from typing import Any

from crashlab.runtime.guards import ASYNC_RUN_CONFIG
from crashlab.runtime.patching import Function, UnfamiliarError, expect, part, replace
from crashlab.runtime.run_config import config_variable, current_task_id, task_id_in


def hook(_: ModuleType) -> None:
    if sys.version_info >= (3, 11):
        return
    try:
        module = sys.modules.get("langgraph._internal._runnable") or sys.modules.get(
            "langgraph.utils.runnable"
        )
        if module is None or config_variable() is None:
            raise UnfamiliarError("LangGraph's RunnableCallable or LangChain's run config is missing")
        node, sequence = part(module, "RunnableCallable"), part(module, "RunnableSeq")
        methods = (
            (node, "ainvoke", _awaiting),
            (sequence, "ainvoke", _awaiting),
            (sequence, "astream", _streaming),
        )
        originals = [expect(owner, name, "self", "input", "config") for owner, name, _ in methods]
    except UnfamiliarError as error:
        ASYNC_RUN_CONFIG.stay_off(str(error))
        return
    for (owner, name, wrap), original in zip(methods, originals, strict=True):
        replace(owner, name, wrap(original))


def _awaiting(original: Function) -> Function:
    async def ainvoke(self: Any, input: Any, config: Any = None, **kwargs: Any) -> Any:
        if not ASYNC_RUN_CONFIG.on or config is None:
            return await original(self, input, config, **kwargs)
        _count(config)
        with _configured(config):
            return await original(self, input, config, **kwargs)

    return ainvoke


def _streaming(original: Function) -> Function:
    def astream(self: Any, input: Any, config: Any = None, **kwargs: Any) -> Any:
        stream = original(self, input, config, **kwargs)
        return _guarded(stream, config) if ASYNC_RUN_CONFIG.on and config is not None else stream

    return astream


async def _guarded(stream: Any, config: Any) -> AsyncIterator[Any]:
    _count(config)
    async with aclosing(stream):
        while True:
            # Never across a yield, where the consumer would see it.
            with _configured(config):
                try:
                    chunk = await anext(stream)
                except StopAsyncIteration:
                    return
            yield chunk


def _count(config: Any) -> None:
    if task_id_in(config) != current_task_id():
        ASYNC_RUN_CONFIG.acted()


@contextmanager
def _configured(config: Any) -> Iterator[None]:
    variable: Any = config_variable()
    token = variable.set(config)
    try:
        yield
    finally:
        # A coroutine that is collected unfinished ends in another context.
        with suppress(ValueError):
            variable.reset(token)
