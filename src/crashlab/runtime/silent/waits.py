"""What a task or a thread waits for, followed from await to await and from thread to thread."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ..stacks import callers, module_of

_MOST_HOPS = 12
_DEEPEST = 300
# Where each way of waiting for other tasks or threads keeps them: module, function and variable.
_JOINS = {
    ("asyncio.tasks", "_wait"): "fs",
    ("asyncio.tasks", "wait_for"): "fut",
    ("concurrent.futures._base", "wait"): "fs",
    ("concurrent.futures._base", "as_completed"): "pending",
    ("concurrent.futures._base", "result"): "self",
    ("threading", "join"): "self",
    ("asyncio.base_events", "run_until_complete"): "future",
}
_WAITING_MODULES = ("asyncio.", "concurrent.futures.", "threading", "selectors")
_GROUPS = ("asyncio.taskgroups", "anyio._backends._asyncio")


class Stacks:
    """The stacks of all threads at one moment. It keeps their frames alive, so it must not be kept."""

    def __init__(self) -> None:
        self._threads = {ident: list(callers(frame))[::-1] for ident, frame in sys._current_frames().items()}

    def chain(self, task: Any, thread: int) -> list[FrameType]:
        """The frames of a task, or else of a thread, and then of all that it waits for, outermost first."""
        frames: list[FrameType] = []
        waited: Any = thread if task is None else task
        for _ in range(_MOST_HOPS):
            own, waited = self._hop(waited)
            # How one waits for the next says nothing once the next is shown.
            while own and frames and module_of(frames[-1]).startswith(_WAITING_MODULES):
                frames.pop()
            frames += own
            if waited is None:
                break
        return frames

    def of_thread(self, thread: int) -> list[FrameType]:
        return self._threads.get(thread, [])

    def _hop(self, waited: Any) -> tuple[list[FrameType], Any]:
        if hasattr(waited, "get_coro"):
            coroutine = waited.get_coro()
            if getattr(coroutine, "cr_running", False):
                top = coroutine.cr_frame
                stack = next((stack for stack in self._threads.values() if top in stack), [])
                frames = stack[stack.index(top) :] if stack else []
                return frames, _joined(frames)
            frames = list(_awaiting(coroutine))
            return frames, _joined(frames) or getattr(waited, "_fut_waiter", None)
        if children := getattr(waited, "_children", None):
            return [], _first_unfinished(children)
        if isinstance(ident := getattr(waited, "ident", waited), int):
            frames = self.of_thread(ident)
            return frames, _joined(frames)
        frames = self._worker_for(waited)
        return frames, _joined(frames)

    def _worker_for(self, future: Any) -> list[FrameType]:
        """The frames with which a pool's thread works on a future, be it asyncio's copy of the pool's own."""
        futures = [future]
        for callback, _ in getattr(future, "_callbacks", None) or ():
            if getattr(callback, "__name__", "") == "_call_check_cancel":
                futures += [cell.cell_contents for cell in callback.__closure__]
        for stack in self._threads.values():
            for index, frame in enumerate(stack[:8]):
                if frame.f_code.co_name == "run" and module_of(frame).startswith(("concurrent.", "anyio.")):
                    variables = frame.f_locals
                    serves = variables.get("future") or getattr(variables.get("self"), "future", None)
                    if serves is not None and any(serves is each for each in futures):
                        return stack[index + 1 :]
        return []


def _awaiting(awaitable: Any) -> Iterator[FrameType]:
    for _ in range(_DEEPEST):
        for prefix, link in (("cr", "cr_await"), ("ag", "ag_await"), ("gi", "gi_yieldfrom")):
            if (frame := getattr(awaitable, f"{prefix}_frame", None)) is not None:
                yield frame
                awaitable = getattr(awaitable, link)
                break
        else:
            # What `async for` and `anext` await has no attribute that leads to the generator.
            if not type(awaitable).__name__.startswith(("async_generator_", "anext_", "coroutine_wrapper")):
                return
            awaitable = next(iter(gc.get_referents(awaitable)), None)


def _joined(frames: list[FrameType]) -> Any:
    """The task, thread or future that the last of these frames wait to finish."""
    for frame in reversed(frames[-6:]):
        module, function = module_of(frame), frame.f_code.co_name
        if variable := _JOINS.get((module, function)):
            joined = frame.f_locals.get(variable)
            if isinstance(joined, set | list):
                return _first_unfinished(joined)
            # From Python 3.12, wait_for awaits a coroutine in its own task.
            return None if hasattr(joined, "cr_frame") else joined
        if module in _GROUPS and function in ("__aexit__", "_aexit"):
            return _first_unfinished(getattr(frame.f_locals.get("self"), "_tasks", ()))
    return None


def _first_unfinished(futures: Any) -> Any:
    return next((each for each in list(futures) if not each.done()), None)
