"""Which of the app's own lines a replay ran, and which errors went through them.

A run that ends well may have mended its fault, caught the error, or never come near it. This tells which.
"""

from __future__ import annotations

import atexit
import itertools
import json
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

from ..log import Shield

ORDERS = "footprints.json"
"""In the launcher's folder: the `root` of the app's files, and the names of the `errors` to follow."""
_MOST_ERRORS = 200
_TOOL = 4


class _Footprints:
    def __init__(self, root: str, names: list[str]) -> None:
        self._root, self._names = root, names
        self._clock = itertools.count()
        self._lines: dict[tuple[str, int], tuple[int, int]] = {}
        self._errors: list[dict[str, Any]] = []
        self._shield = Shield("following an error")

    def is_own(self, code: CodeType) -> bool:
        return code.co_filename.startswith(self._root)

    def step(self, code: CodeType, line: int) -> None:
        place = code.co_filename, line
        self._lines[place] = self._lines.get(place, (0, 0))[0] + 1, next(self._clock)

    def error(self, frame: FrameType, error: BaseException) -> None:
        if type(error).__name__ not in self._names:
            return
        with self._shield:
            # To keep the error itself would keep its frames alive, and what they hold open.
            seen = vars(error).get("_crashlab_way")
            if seen is None or seen >= len(self._errors):
                if len(self._errors) >= _MOST_ERRORS:
                    return
                seen = vars(error)["_crashlab_way"] = len(self._errors)
                self._errors.append({"type": type(error).__name__, "message": str(error), "way": []})
            self._errors[seen]["way"].append((frame.f_code.co_filename[len(self._root) :], frame.f_lineno))
            self._errors[seen]["time"] = next(self._clock)

    def save(self, folder: str) -> None:
        lines = [(file[len(self._root) :], line, *seen) for (file, line), seen in self._lines.copy().items()]
        with open(os.path.join(folder, f"{os.getpid()}.footprints"), "w", encoding="utf-8") as output:
            json.dump({"lines": lines, "errors": self._errors}, output)


def follow(folder: str) -> None:
    try:
        with open(os.path.join(folder, ORDERS), encoding="utf-8") as file:
            orders = json.load(file)
    except FileNotFoundError:
        return
    footprints = _Footprints(orders["root"], orders["errors"])
    atexit.register(footprints.save, folder)
    leave = os._exit

    # A forked worker ends this way, and so does a replay that is stuck for want of a reply.
    def save_and_leave(status: int) -> Any:
        try:
            footprints.save(folder)
        finally:
            leave(status)

    os._exit = save_and_leave
    if hasattr(sys, "monitoring"):
        _monitor(footprints, sys.monitoring)
    else:
        _trace(footprints)


def _monitor(footprints: _Footprints, monitoring: Any) -> None:
    """Unlike a trace function, this costs the libraries next to nothing."""
    events = monitoring.events

    def on_start(code: CodeType, offset: int) -> Any:
        if footprints.is_own(code):
            monitoring.set_local_events(_TOOL, code, events.LINE)
        return monitoring.DISABLE

    def on_raise(code: CodeType, offset: int, error: BaseException) -> None:
        if footprints.is_own(code):
            footprints.error(sys._getframe(1), error)

    monitoring.use_tool_id(_TOOL, "crashlab footprints")
    monitoring.register_callback(_TOOL, events.PY_START, on_start)
    monitoring.register_callback(_TOOL, events.LINE, footprints.step)
    monitoring.register_callback(_TOOL, events.RAISE, on_raise)
    monitoring.set_events(_TOOL, events.PY_START | events.RAISE)


def _trace(footprints: _Footprints) -> None:
    def on_event(frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            footprints.step(frame.f_code, frame.f_lineno)
        elif event == "exception":
            footprints.error(frame, argument[1])
        return on_event if footprints.is_own(frame.f_code) else None

    threading.settrace(on_event)
    sys.settrace(on_event)
