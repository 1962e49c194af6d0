"""Which lines of the app the running code works for, though a library moved it to another task or thread."""

from __future__ import annotations

import sys
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any

from .stacks import is_users, module_of

Asker = tuple[CodeType, int, int]
"""A function of the app's, its running line, and the id of its frame."""

current_work: ContextVar[Any] = ContextVar("crashlab.work", default=None)
"""The node, tool or run that is at work. Its `run.graph_askers` started the innermost graph."""

_MOST = 4
_MOST_FILES = 2048
_HANDOFFS = f"{__package__}.handoffs"
_GRAPH_LOOP = "langgraph.pregel"
_EVENT_LOOP = "asyncio.events"
# The walk is made for each job and request, and nearly all frames are in these files.
_libraries: set[str] = set()
_graph_loops: set[str] = set()
_event_loops: set[str] = set()
_apps: set[str] = set()


def graph_askers() -> tuple[Asker, ...]:
    work = current_work.get()
    return () if work is None else work.run.graph_askers


def askers(frame: FrameType | None, *, starts_a_graph: bool = False) -> tuple[Asker, ...]:
    """Innermost first. What started the event loop asked for nothing that another task does.

    Nor is there anything new above a graph's loop, where the stack was walked when the run began.
    """
    found: tuple[Asker, ...] = ()
    inherited: tuple[Asker, ...] = ()
    end = _above_the_task() if "uvloop" in sys.modules else None
    while frame is not None:
        while frame.f_code.co_filename in _libraries:
            if (frame := frame.f_back) is None:
                return (found + (askers_of_task() or graph_askers()))[:_MOST]
        file = frame.f_code.co_filename
        if frame is end or file in _event_loops:
            inherited = askers_of_task()
            break
        if file in _apps:
            found += ((frame.f_code, frame.f_lineno, id(frame)),)
            if len(found) == _MOST:
                return found
        elif file in _graph_loops:
            if not starts_a_graph:
                break
        elif module_of(frame) != _HANDOFFS:
            _files_like(frame).add(file)
            continue
        elif frame.f_code.co_name == "_run_job":
            job = frame.f_locals
            work = job["before"].get(current_work)
            inherited = job["asked_by"] or (work.run.graph_askers if work else ())
            break
        frame = frame.f_back
    if not inherited and (work := current_work.get()):
        inherited = work.run.graph_askers
    return (found + inherited)[:_MOST]


def askers_of_task() -> tuple[Asker, ...]:
    try:
        return getattr(sys.modules["asyncio"].current_task(), "_crashlab_askers", ())
    except (KeyError, RuntimeError):  # No loop is running.
        return ()


def _above_the_task() -> FrameType | None:
    """Where a walk that has left the running task comes to a stop. uvloop has no frames of its own."""
    task = current_task()
    frame = getattr(getattr(task.get_coro(), "cr_frame", None), "f_back", None) if task else None
    while frame is not None and frame.f_code.co_filename in _libraries:
        frame = frame.f_back
    return frame


def current_task() -> Any:
    asyncio = sys.modules.get("asyncio")
    return asyncio and (loop := asyncio._get_running_loop()) and asyncio.current_task(loop)


def _files_like(frame: FrameType) -> set[str]:
    if is_users(frame.f_code.co_filename):
        # Code that is made at run time may have a new name each time.
        if len(_apps) > _MOST_FILES:
            _apps.clear()
        return _apps
    if module_of(frame).startswith(_GRAPH_LOOP):
        return _graph_loops
    return _event_loops if module_of(frame) == _EVENT_LOOP else _libraries
