"""Reading stacks and tracebacks. Most of a recording is read off the failing frames, at no cost before."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import FrameType, TracebackType
from typing import Any

Place = tuple[str, int, str]
"""File, line and function."""
Call = tuple[int, int]
"""One call of a function, told from others without keeping its frame and locals alive."""

_OWN = os.path.dirname(__file__) + os.sep
_STDLIB = os.path.dirname(os.__file__) + os.sep
_MOST_ERRORS = 40
_MOST_FILES = 2048


def is_own(file: str) -> bool:
    return file.startswith(_OWN)


@lru_cache(maxsize=2048)
def is_users(file: str) -> bool:
    return not (
        file.startswith((_OWN, _STDLIB, "<frozen")) or "site-packages" in file or "dist-packages" in file
    )


def place_of(frame: FrameType, line: int | None = None) -> Place:
    return frame.f_code.co_filename, line or frame.f_lineno or 0, frame.f_code.co_name


def call_of(frame: FrameType) -> Call:
    return id(frame), id(frame.f_code)


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    """A frame and those above it, innermost first."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def users_calls() -> list[Call]:
    """The calls of the app's own functions that are running here, innermost first."""
    calls = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if is_users(frame.f_code.co_filename):
            calls.append((id(frame), id(frame.f_code)))
        frame = frame.f_back
    return calls


def origin(frame: FrameType | None) -> FrameType | None:
    """The first frame, from this one up, that is not Python's or ours."""
    while frame is not None and _is_plumbing[frame.f_code.co_filename]:
        frame = frame.f_back
    return frame


class _Plumbing(dict[str, bool]):
    def __missing__(self, file: str) -> bool:
        if len(self) > _MOST_FILES:
            self.clear()
        found = file.startswith((_OWN, _STDLIB)) and not file.startswith("site-packages", len(_STDLIB))
        return self.setdefault(file, found)


_is_plumbing = _Plumbing()
is_plumbing = _is_plumbing.__getitem__


def entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def path_to(error: BaseException) -> list[FrameType]:
    """Every frame on the way to a raise, outermost first, with the callers that a traceback leaves out."""
    path: dict[FrameType, None] = {}
    for entry in entries(error):
        unseen = []
        for frame in callers(entry.tb_frame):
            if frame in path:
                break
            unseen.append(frame)
        path.update(dict.fromkeys(reversed(unseen)))
    return list(path)


def members(error: BaseException) -> list[BaseException]:
    # By name, as Python 3.10 has groups only through a backport.
    return list(getattr(error, "exceptions", ())) if is_a(error, "BaseExceptionGroup") else []


def is_a(value: object, *class_names: str) -> bool:
    return any(base.__name__ in class_names for base in type(value).__mro__)


def related(error: BaseException, *, contexts: bool = True) -> list[BaseException]:
    """An exception, followed by its causes and members, and optionally by what it interrupted."""
    found = [error]
    for each in found:
        for other in (each.__cause__, each.__context__ if contexts else None, *members(each)):
            if other is not None and len(found) < _MOST_ERRORS and all(other is not seen for seen in found):
                found.append(other)
    return found


def visible_entries(error: BaseException) -> list[TracebackType]:
    """The traceback that the app would have had without the recorder."""
    kept: list[TracebackType] = []
    for entry in entries(error):
        if not is_own(entry.tb_frame.f_code.co_filename):
            kept.append(entry)
            continue
        # Python hides its import machinery, except where our loader cuts it in two.
        while kept and kept[-1].tb_frame.f_code.co_filename.startswith("<frozen importlib"):
            kept.pop()
    return kept


def hide_own_frames(error: BaseException) -> None:
    for each in related(error):
        head = None
        for entry in reversed(visible_entries(each)):
            entry.tb_next, head = head, entry
        each.with_traceback(head)


class Failure:
    """An exception that is being reported, and the frames that it and its causes went through."""

    def __init__(self, error: BaseException, *, values: bool) -> None:
        self.error = error
        self.values = values
        self.errors = related(error)
        paths = (path_to(each) for each in related(error, contexts=False))
        self.frames = list(dict.fromkeys(frame for path in paths for frame in path))

    def locals_in(self, package: str, *functions: str) -> Iterator[Any]:
        """The variables of each frame of a package, or of some of its functions, outermost first."""
        for frame in self.frames:
            if module_of(frame).startswith(package) and (not functions or frame.f_code.co_name in functions):
                yield frame.f_locals

    def calls(self) -> set[Call]:
        """The calls that the error went through. Those that are merely above it serve other work too."""
        errors = related(self.error, contexts=False)
        return {call_of(entry.tb_frame) for error in errors for entry in entries(error)}


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _module_at(depth: int) -> str | None:
    try:
        return module_of(sys._getframe(depth + 1))
    except ValueError:
        return None


module_at: Callable[[int], str | None] = getattr(sys, "_getframemodulename", _module_at)
"""The module of the code so many calls up. From Python 3.12 that takes no frame object, which is dear."""
