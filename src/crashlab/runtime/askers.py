"""Which lines of the app the running code works for, though a library moved it to another task or thread."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import Any

from .stacks import is_users

Asker = tuple[CodeType, int, int]
"""A function of the app's, its running line, and the id of its frame."""

_MOST = 4
_HANDOFFS = f"{__package__}.handoffs"
# The walk is made for each task and request, and nearly all frames are in these files.
_libraries: set[str] = set()


def askers(frame: FrameType | None) -> tuple[Asker, ...]:
    """Innermost first. What started the event loop asked for nothing that another task does."""
    asyncio = sys.modules.get("asyncio.tasks")
    loop = asyncio and asyncio.events._get_running_loop()
    task: Any = asyncio.current_task(loop) if asyncio and loop else None
    top = task and getattr(task.get_coro(), "cr_frame", None)
    found: list[Asker] = []
    inherited: tuple[Asker, ...] = getattr(task, "_crashlab_askers", ())
    while frame is not None:
        if frame.f_code.co_filename not in _libraries:
            code = frame.f_code
            if is_users(code.co_filename):
                found.append((code, frame.f_lineno, id(frame)))
                if len(found) == _MOST:
                    break
            elif frame.f_globals.get("__name__") != _HANDOFFS:
                _libraries.add(code.co_filename)
            elif code.co_name == "_run_job":
                inherited = frame.f_locals["handoff"].askers
                break
        if frame is top:
            break
        frame = frame.f_back
    return (*found, *inherited)[:_MOST] if found else inherited
