"""After a crash: which ContextVar was missing, and what became of it at each handoff."""

from __future__ import annotations

import linecache
import re
import sys
from contextvars import ContextVar
from types import FrameType, ModuleType
from typing import Any

from .events import Event
from .guards import ASYNC_RUN_CONFIG
from .handoffs import Handoff, Variables, crossed_by
from .run_config import config_variable, task_id_in
from .stacks import Failure, Place, entries, is_users, module_of, path_to, place_of

_MOST_NAMES = 30
_MOST_HANDOFFS = 12
# The flags of a code object, as `inspect` has them.
_VARARGS, _NESTED = 0x04, 0x10


def testify(failure: Failure) -> Event:
    for error in failure.errors:
        if (variable := _demanded_by(error)) is not None:
            return _story(variable, path_to(error), raised=True)
    crossed = crossed_by(failure.frames)
    # A variable with a default raises nothing, and the crash comes later from the wrong value.
    for index, handoff in reversed(crossed):
        for variable in set(handoff.before or ()).difference(handoff.after or ()):
            if handoff.after is not None and any(
                _mentions(frame, variable) for frame in failure.frames[index:]
            ):
                return _story(variable, failure.frames, raised=False)
    return {"handoffs": [_describe(handoff, None) for _, handoff in crossed[-_MOST_HANDOFFS:]]}


def _demanded_by(error: BaseException) -> ContextVar[Any] | None:
    if type(error) is LookupError and error.args and isinstance(error.args[0], ContextVar):
        return error.args[0]
    frames = [entry.tb_frame for entry in entries(error)]
    if (
        frames
        and frames[-1].f_code.co_name == "get_config"
        and module_of(frames[-1]).startswith("langgraph.")
    ):
        return config_variable()
    return None


def _story(variable: ContextVar[Any], frames: list[FrameType], *, raised: bool) -> Event:
    crossed = crossed_by(frames)[-_MOST_HANDOFFS:]
    story: Event = {"name": variable.name, "raised": raised, "run_config": variable is config_variable()}
    if story["run_config"]:
        story.update(_node_on(frames, crossed), in_closure=_in_closure(frames))
    else:
        story["set_at"] = _setters(variable, frames)
    return {"variable": story, "handoffs": [_describe(handoff, variable) for _, handoff in crossed]}


def _node_on(frames: list[FrameType], crossed: list[tuple[int, Handoff]]) -> Event:
    """The innermost graph node on the path, and whether LangGraph would have set its config."""
    for index, frame in reversed(list(enumerate(frames))):
        module = module_of(frame)
        if module.startswith("langgraph.") and module.endswith("runnable"):
            config: Any = frame.f_locals.get("config")
            if task_id_in(config) is not None:
                awaited = frame.f_code.co_name in ("ainvoke", "astream", "atransform")
                return {
                    "node": str((config.get("metadata") or {}).get("langgraph_node") or ""),
                    "withheld": awaited and sys.version_info < (3, 11) and not ASYNC_RUN_CONFIG.on,
                    "handoffs_in_node": sum(start > index for start, _ in crossed),
                }
    return {}


def _in_closure(frames: list[FrameType]) -> bool:
    """Whether the path goes through a function of the user's whose maker has returned. Not a wrapper."""
    codes = [frame.f_code for frame in frames if is_users(frame.f_code.co_filename)]
    closures = [code for code in codes if code.co_flags & (_NESTED | _VARARGS) == _NESTED]
    return any(all(closure not in code.co_consts for code in codes) for closure in closures)


def _describe(handoff: Handoff, variable: ContextVar[Any] | None) -> Event:
    described: Event = {"kind": handoff.kind, "at": handoff.at, "carries": handoff.carries}
    for side, variables in (("before", handoff.before), ("after", handoff.after)):
        if variables is not None:
            described[side] = _names(variables)
            described[f"set_{side}"] = None if variable is None else variable in variables
    return described


def _names(variables: Variables) -> Any:
    return sorted(each.name for each in variables if not each.name.startswith("crashlab."))[:_MOST_NAMES]


def _mentions(frame: FrameType, variable: ContextVar[Any]) -> bool:
    """Whether a function names the variable, by itself or through a function that it names."""
    named = [frame.f_globals.get(name) for name in frame.f_code.co_names]
    for value in list(named):
        if type(value) is type(_mentions):
            named.extend(value.__globals__.get(name) for name in value.__code__.co_names)
    return any(value is variable for value in named)


def _setters(variable: ContextVar[Any], frames: list[FrameType]) -> list[Place]:
    """The lines that set a variable, those in functions on the failing path first.

    `ContextVar.set` cannot be hooked without tracing every call, so they are looked up in the source.
    """
    names, files = set(), set()
    for module in list(sys.modules.values()):
        if type(module) is not ModuleType or not isinstance(file := vars(module).get("__file__"), str):
            continue
        bound = [name for name, value in list(vars(module).items()) if value is variable]
        names.update(bound)
        if bound or is_users(file):
            files.add(file)
    if not names:
        return []
    call = re.compile(rf"^[^#]*\b(?:{'|'.join(map(re.escape, names))})\.set\(")
    lines = [
        (file, number, "")
        for file in sorted(files)
        if file.endswith(".py")
        for number, text in enumerate(linecache.getlines(file), 1)
        if ".set(" in text and call.match(text)
    ]
    on_path = [
        place_of(frame, line)
        for frame in reversed(frames)
        for file, line, _ in lines
        if file == frame.f_code.co_filename and any(line == span[2] for span in frame.f_code.co_lines())
    ]
    return (on_path[:1] or lines)[:5]
