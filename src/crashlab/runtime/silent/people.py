"""Whether a wait is for a person, who may take as long as they like."""

from __future__ import annotations

import builtins
import linecache
import re
import sys
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FrameType
from typing import Any

from ..stacks import is_own, module_of
from .waits import Stacks

_PROMPTERS = (
    *(
        "bdb",
        "pdb",
        "_pydevd",
        "getpass",
        "fileinput",
        "click.termui",
        "click._termui",
        "typer._click.termui",
    ),
    *("rich.prompt", "prompt_toolkit", "aioconsole", "readchar"),
)
_RECEIVERS = {("starlette.websockets", "receive"), ("ipykernel.kernelbase", "_input_request")}
_TERMINAL = re.compile(r"\.input\(|\bsys\.stdin\b")
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_MOST_TASKS = 1000


def is_asked(frames: list[FrameType], last: FrameType, task: Any, stacks: Stacks) -> bool:
    """By what is at the end of the wait. `last` is its innermost frame that is not Python's or ours."""
    for frame in frames:
        if module_of(frame).startswith(_PROMPTERS) or (module_of(frame), frame.f_code.co_name) in _RECEIVERS:
            return True
    if _TERMINAL.search(line := _line_of(last)):
        return True
    # A call of compiled code has no frame. What the line names tells of it, or else the pool's job does.
    scope = {**last.f_builtins, **last.f_globals, **last.f_locals}
    names = {*last.f_code.co_names, *last.f_locals}.intersection(_NAME.findall(line))
    awaited = [scope.get(name) for name in names]
    end = frames[-1]
    if is_own(end.f_code.co_filename):
        awaited.append(end.f_locals.get("function"))
    elif module_of(end) == "asyncio.streams":
        awaited.append(getattr(end.f_locals["self"]._transport, "_pipe", None))
    if any(map(_is_the_keyboard, awaited)):
        return True
    calls_a_server = task is not None and any(module_of(frame).startswith("mcp.") for frame in frames)
    return calls_a_server and _is_eliciting(task.get_loop(), stacks)


def _is_the_keyboard(value: Any) -> bool:
    """Whether it is `input`, standard input or one of its methods, or wraps one."""
    if type(value) is partial:
        return any(map(_is_the_keyboard, (value.func, *value.args[:1])))
    if type(value) is BuiltinFunctionType and value is not builtins.input:
        value = value.__self__
    keyboard = (builtins.input, sys.stdin, sys.__stdin__, getattr(sys.stdin, "buffer", None))
    return value is not None and any(value is each for each in keyboard)


def _is_eliciting(loop: Any, stacks: Stacks) -> bool:
    """An MCP server's question to the user is put in another task than the call that led to it."""
    with suppress(RuntimeError):  # Tasks came and went meanwhile.
        for task in list(sys.modules["asyncio"].all_tasks(loop))[:_MOST_TASKS]:
            for frame in stacks.chain(task, 0):
                if module_of(frame).startswith("mcp.client") and "elicitation_callback(" in _line_of(frame):
                    return True
    return False


def _line_of(frame: FrameType) -> str:
    return linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0)
