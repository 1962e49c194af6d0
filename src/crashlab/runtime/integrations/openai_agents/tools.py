"""The OpenAI Agents SDK, which answers a tool's exception with a message to the model."""

from __future__ import annotations

import sys
import weakref
from types import ModuleType
from typing import Any

from crashlab.runtime import tool_calls
from crashlab.runtime.events import Event
from crashlab.runtime.log import Shield
from crashlab.runtime.patching import UnfamiliarError, expect, replace
from crashlab.runtime.silent.runs import note_tool_error
from crashlab.runtime.stacks import Failure, module_of

_shield = Shield("recording a swallowed tool error")


def hook(package: ModuleType) -> None:
    # Many apps have a package of their own by this name.
    if not hasattr(package, "function_tool") or not hasattr(package, "Runner"):
        return
    tracing = sys.modules.get("agents.util._error_tracing") or sys.modules.get("agents._utils")
    if tracing is None:
        raise UnfamiliarError("agents.util._error_tracing is missing")
    original = expect(tracing, "attach_error_to_current_span", "error")

    # Every release calls this from the `except` block that swallows the error, whatever handler the tool has.
    def attach_error_to_current_span(error: Any) -> Any:
        with _shield:
            _note(sys.exc_info()[1], error.get("data") or {})
        return original(error)

    replace(tracing, "attach_error_to_current_span", attach_error_to_current_span)
    tool_calls.run_readers.append(_calls_of)


def _note(error: BaseException | None, data: dict[str, Any]) -> None:
    if error is None or error.__traceback__ is None or "tool_name" not in data:
        return
    catcher = error.__traceback__.tb_frame
    variables = catcher.f_locals if module_of(catcher) in ("agents.tool", "agents.mcp.util") else {}
    if (context := variables.get("ctx", variables.get("context"))) is not None:
        # A run's usage counter is the one object that its tools and its loop both hold.
        run = weakref.ref(context.usage)
        call = tool_calls.ToolCall(str(data["tool_name"]), getattr(context, "tool_call_id", None), run=run)
        call.fail(error, swallowed=True)
        note_tool_error(error)


def _calls_of(failure: Failure) -> list[Event]:
    for error in failure.errors:
        if (run := vars(error).get("run_data")) is not None:
            return _joined(run.context_wrapper.usage, run.new_items)
    for variables in failure.locals_in("agents.run", "run"):
        if "context_wrapper" in variables and "generated_items" in variables:
            return _joined(variables["context_wrapper"].usage, variables["generated_items"])
    return []


def _joined(usage: object, items: list[Any]) -> list[Event]:
    """The run knows which calls were made; we know which of them failed."""
    failed = [
        call for call in tool_calls.recent.copy() if isinstance(call.run, weakref.ref) and call.run() is usage
    ]
    calls = []
    for made in (item.raw_item for item in items if item.type == "tool_call_item"):
        tool, call_id = getattr(made, "name", None), getattr(made, "call_id", None)
        if tool is None:
            continue
        # Early releases do not tell a tool the id of its call.
        call = next((call for call in failed if call.tool == tool and call.id in (call_id, None)), None)
        if call is not None:
            failed.remove(call)
        calls.append({**(call.describe() if call else {"tool": tool, "outcome": "returned"}), "id": call_id})
    return calls
