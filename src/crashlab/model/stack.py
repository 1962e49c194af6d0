"""The call path to an exception."""

import re
from collections.abc import Sequence
from functools import cached_property

from .crash import Crash, Frame
from .fact import Evidence
from .location import Location

_LONGEST_QUOTE = 240
_ENTRY = re.compile(
    r".*:<(module|cell line: \d+)>|runpy\.py:|<user>:test_?\w*"
    r"|(uvicorn|starlette|fastapi|flask|werkzeug|django|gunicorn|hypercorn|celery|streamlit|_pytest)/"
)


def label(frame: Frame) -> str:
    """How rules see a frame. The names of the user's files are none of their business."""
    owner = frame.owner
    return f"{'<user>' if owner.origin == 'user' else owner.path}:{frame.function}"


def describe(frame: Frame) -> str:
    """A frame in a sentence."""
    owner = frame.owner
    path = owner.path.rpartition("/")[2] if owner.origin == "user" else owner.path
    place = f"{path}:{frame.line}" if frame.line else path
    return f"{frame.function} ({place})" if frame.function else place


def last_user_frame(frames: Sequence[Frame]) -> Frame | None:
    return next((frame for frame in reversed(frames) if frame.owner.origin == "user"), None)


class Stack:
    """The frames that lead to one exception of a crash."""

    def __init__(self, crash: Crash, index: int) -> None:
        line = [crash.exceptions[position] for position in crash.lineage(index)]
        self.raised = line[0]
        self.frames = crash.stack(index)
        self.imports = crash.imports
        self.labels = [label(frame) for frame in self.frames]
        shown = [raised for raised in line if raised.frames] or line
        self.gapless = self.raised.gapless and all(raised.gapless for raised in shown)
        self.complete = self.gapless and all(raised.top_seen for raised in shown)
        self._reported = next((r.frames for r in crash.exceptions if r.parent is None), ())
        self.in_group = any(raised.link == "member" for raised in line[:-1])

    @property
    def rooted(self) -> bool:
        """Whether the stack starts at a program's or a request's entry, so that no caller is hidden."""
        if not self.complete or not self.frames:
            return False
        return bool(_ENTRY.match(self.labels[0])) or self.frames[0].file.startswith(("Cell", "<ipython"))

    @cached_property
    def user_frame(self) -> Frame | None:
        """The user's last frame. An error in a background task has none, but the code that waited does."""
        return last_user_frame(self.frames) or last_user_frame(self._reported)

    @property
    def location(self) -> Location | None:
        """Where to point when nothing better is known: the user's last frame, or else the last of all."""
        frame = self.user_frame or (self.frames[-1] if self.frames else None)
        return frame.location if frame else None

    @property
    def raised_at(self) -> Evidence:
        raised = self.raised
        where = f" in {describe(raised.frames[-1])}" if raised.frames else ""
        message = raised.message.partition("\n")[0]
        quoted = f": {message[:_LONGEST_QUOTE]}" if message else ""
        return Evidence("traceback", f"{raised.name or 'The error'} was raised{where}{quoted}")

    @property
    def script(self) -> str | None:
        """The name of the file that the program was started from."""
        for first in (*self.frames[:1], *self._reported[:1]):
            if first.owner.origin == "user" and first.function == "<module>" and first.file.endswith(".py"):
                return first.owner.path.rpartition("/")[2]
        return None
