"""pydantic-ai, which answers `ModelRetry` with a message to the model."""

from __future__ import annotations

import weakref
from types import ModuleType
from typing import Any

from crashlab.runtime import tool_calls
from crashlab.runtime.events import Event
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import expect, part, replace
from crashlab.runtime.stacks import Failure, is_a

_shield = Shield("recording a tool call")


def hook(module: ModuleType) -> None:
    toolset = part(module, "FunctionToolset")
    original = expect(toolset, "call_tool", "self", "name", "tool_args", "ctx")

    async def call_tool(self: Any, name: str, tool_args: Any, ctx: Any, *args: Any, **kwargs: Any) -> Any:
        call = None
        with _shield:
            # A run's usage counter is the one object that its tools and its graph both hold.
            call = tool_calls.ToolCall(name, ctx.tool_call_id, run=weakref.ref(ctx.usage))
        try:
            result = await original(self, name, tool_args, ctx, *args, **kwargs)
        except BaseException as error:
            with _shield:
                if call is not None and is_a(error, "ModelRetry", "ToolFailed"):
                    call.fail(error.__cause__ or error.__context__ or error, swallowed=True)
                elif call is not None:
                    call.fail(error, swallowed=False)
            raise
        if call is not None:
            call.outcome = "returned"
        return result

    replace(toolset, "call_tool", call_tool)
    tool_calls.run_readers.append(_calls_of)


def _calls_of(failure: Failure) -> list[Event]:
    for variables in reversed(list(failure.locals_in("pydantic_ai"))):
        context = variables.get("ctx")
        if (usage := getattr(getattr(context, "state", context), "usage", None)) is not None:
            calls = tool_calls.recent.copy()
            return [
                call.describe() for call in calls if isinstance(call.run, weakref.ref) and call.run() is usage
            ]
    return []
