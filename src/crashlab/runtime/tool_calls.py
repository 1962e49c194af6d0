"""The last tool calls and how each ended, including the errors that a framework turned into a message."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Any

from .events import Event
from .exceptions import is_control_flow, summarise
from .stacks import Failure, is_a

CALLS_SHOWN = 32


class ToolCall:
    """`outcome` is running, returned, paused, raised, or swallowed once the run is known to have gone on."""

    def __init__(
        self, tool: str, call_id: str | None, *, run: object = None, thread: str | None = None
    ) -> None:
        self.tool = tool
        self.id = call_id
        self.run = run
        """Whatever tells this call's run from the others, to the framework's own module."""
        self.thread = thread
        self.outcome = "running"
        self.error: Event | None = None
        recent.append(self)

    def fail(self, error: BaseException, *, swallowed: bool) -> None:
        # A cancelled call is left without an answer just as one that raised.
        if is_control_flow(error) and not is_a(error, "CancelledError", "KeyboardInterrupt"):
            self.outcome = "paused"
        else:
            self.outcome, self.error = "swallowed" if swallowed else "raised", summarise(error)

    def describe(self) -> Event:
        return {"tool": self.tool, "id": self.id, "outcome": self.outcome, "error": self.error}


recent: deque[ToolCall] = deque(maxlen=1024)
run_readers: list[Callable[[Failure], list[Event]]] = []
"""Each gives the calls of the run that failed, oldest first, if that run is its framework's."""


def latest(call_id: str, thread: str | None) -> ToolCall | None:
    """Some providers number their calls from zero in each conversation, so the thread has to agree too."""
    return next(
        (call for call in reversed(recent.copy()) if (call.id, call.thread) == (call_id, thread)), None
    )


def testify(failure: Failure) -> Event:
    calls: list[Any] = next(filter(None, (read(failure) for read in run_readers)), [])
    return {"tool_calls": calls[-CALLS_SHOWN:]}
