"""LangChain's tools."""

from __future__ import annotations

from contextvars import ContextVar
from types import ModuleType
from typing import Any

from crashlab.runtime.guards import THREAD_CONTEXT
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import Function, expect, part, replace
from crashlab.runtime.run_config import config_variable, current_config, setting, task_id_in
from crashlab.runtime.silent.runs import note_tool_error
from crashlab.runtime.tool_calls import ToolCall

from ..langgraph.runs import notes_for
from .watching import returned, tool_work

_shield = Shield("recording a tool call")
_running: ContextVar[ToolCall | None] = ContextVar("crashlab.tool_call", default=None)


def confirm_run_config(module: ModuleType) -> None:
    if not isinstance(config_variable(), ContextVar):
        THREAD_CONTEXT.stay_off(f"{module.__name__}.var_child_runnable_config is missing")


def hook_tools(module: ModuleType) -> None:
    tool_class = part(module, "BaseTool")
    original_run = expect(tool_class, "run", "self", "tool_input")
    original_arun = expect(tool_class, "arun", "self", "tool_input")

    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        with tool_work(self, args, kwargs) as work, _Watch(self, kwargs):
            return returned(work, original_run(self, *args, **kwargs))

    async def arun(self: Any, *args: Any, **kwargs: Any) -> Any:
        with tool_work(self, args, kwargs) as work, _Watch(self, kwargs):
            return returned(work, await original_arun(self, *args, **kwargs))

    replace(tool_class, "run", run)
    replace(tool_class, "arun", arun)
    for name in ("_handle_tool_error", "_handle_validation_error"):
        replace(module, name, _noting(expect(module, name, "e")))


class _Watch:
    def __init__(self, tool: Any, options: dict[str, Any]) -> None:
        self._call: ToolCall | None = None
        try:
            config = options.get("config")
            if (task_id := task_id_in(config)) is None:
                task_id = task_id_in(config := current_config())
            thread = setting(config, "thread_id")
            self._call = ToolCall(
                str(tool.name), options.get("tool_call_id"), thread=None if thread is None else str(thread)
            )
            if task_id is not None:
                notes_for(task_id).tool_calls.append(self._call)
        except Exception as error:
            _shield.absorb(error)

    def __enter__(self) -> None:
        self._outer = _running.get()
        _running.set(self._call)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        # Not reset(): a coroutine that is collected unfinished ends in another context.
        _running.set(self._outer)
        if self._call is not None and error is not None:
            with _shield:
                self._call.fail(error, swallowed=False)
        elif self._call is not None and self._call.outcome == "running":
            self._call.outcome = "returned"


def _noting(handler: Function) -> Function:
    def handle(e: BaseException, *args: Any, **kwargs: Any) -> Any:
        with _shield:
            if (call := _running.get()) is not None:
                call.fail(e, swallowed=True)
            note_tool_error(e)
        return handler(e, *args, **kwargs)

    return handle
