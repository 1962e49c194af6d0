"""The call path to an exception, and the boundaries that it crosses."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from .crash import Crash, Frame
from .diagnosis import Crossing
from .fact import Evidence
from .location import Location

_LONGEST_QUOTE = 240
_THREAD_START = re.compile(
    r"concurrent/futures/thread\.py:run|threading\.py:run|multiprocessing/pool\.py:worker"
    r"|anyio/_backends/_asyncio\.py:run"
)
_PLUMBING = re.compile(r"(concurrent/futures/\w+|threading|asyncio/(futures|tasks))\.py:")
# These run the work inside a copy of the caller's context. Context.run is C code and leaves no frame, so
# the only trace of it is who handed the work over, or who received it.
_COPYING_SENDER = re.compile(
    r"asyncio/threads\.py|anyio/|langchain_core/runnables/config\.py|langgraph/pregel/"
)
_COPYING_RECEIVER = re.compile(r"langchain_core/runnables/config\.py|langgraph/pregel/")
_RUN_AS_ARGUMENT = re.compile(r"\.run\s*,")
_PLAIN_CALL = re.compile(r"(run_in_executor|\.map|\.submit)\((?!.*\.run\b).+\)")
_TASK_CALL = re.compile(r"\b(create_task|gather|ensure_future|start_soon)\(")
_PROCESS_START = re.compile(r"concurrent/futures/process\.py:_process_worker|multiprocessing/process\.py:run")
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
        self.labels = [label(frame) for frame in self.frames]
        shown = [raised for raised in line if raised.frames] or line
        self.gapless = self.raised.gapless and all(raised.gapless for raised in shown)
        self.complete = self.gapless and all(raised.top_seen for raised in shown)
        self._reported = next((r.frames for r in crash.exceptions if r.parent is None), ())
        self._groups = [raised for raised in line[:-1] if raised.link == "member"]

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

    @cached_property
    def crossings(self) -> tuple[Crossing, ...]:
        found = [*self._threads(), *self._tasks(), *self._processes(), *_packages(self.frames)]
        return tuple(sorted(found, key=lambda crossing: crossing.frame))

    def _threads(self) -> Iterator[Crossing]:
        for index, name in enumerate(self.labels):
            previous = self.labels[index - 1] if index else ""
            if not _THREAD_START.fullmatch(name) or _THREAD_START.fullmatch(previous):
                continue
            # anyio has two functions called run; only its worker thread's follows the hand-over.
            if name.startswith("anyio/") and not previous.endswith(":run_sync_in_worker_thread"):
                continue
            sender = next((i for i in reversed(range(index)) if not _PLUMBING.match(self.labels[i])), None)
            below = range(index + 1, len(self.labels))
            receiver = next((i for i in below if not _PLUMBING.match(self.labels[i])), index)
            keeps = self._keeps_context(sender, receiver)
            text = "a thread of its own"
            if sender is not None:
                text = f"a worker thread, from {describe(self.frames[sender])}"
            effect = {True: "; ContextVars are copied", False: "; ContextVars are not copied", None: ""}
            yield Crossing("thread", receiver, f"Into {text}{effect[keeps]}", keeps)

    def _keeps_context(self, sender: int | None, receiver: int) -> bool | None:
        if _COPYING_RECEIVER.match(self.labels[receiver]):
            return True
        if sender is None:
            return None
        code = self.frames[sender].code
        # `x.run` handed over as the job is Context.run, unless a method of that name is what started.
        through_context = _RUN_AS_ARGUMENT.search(code) and self.frames[receiver].function != "run"
        if through_context or "copy_context(" in code or _COPYING_SENDER.match(self.labels[sender]):
            return True
        return False if _PLAIN_CALL.search(code) else None

    def _tasks(self) -> Iterator[Crossing]:
        for index, frame in enumerate(self.frames[:-1]):
            if call := _TASK_CALL.search(frame.code):
                text = f"Into a new task, through {call[1]}() in {describe(frame)}"
                yield Crossing("task", index + 1, text, keeps_context=True)
            elif self.labels[index] == "asyncio/base_events.py:run_until_complete":
                yield Crossing("task", index + 1, "Into the event loop's main task", keeps_context=True)
        if self._groups and self.frames:
            start = min(len(self.frames) - len(self.raised.frames), len(self.frames) - 1)
            yield Crossing("task", start, "Inside a task group, which wrapped the error in a group")

    def _processes(self) -> Iterator[Crossing]:
        for index, name in enumerate(self.labels[:-1]):
            if _PROCESS_START.fullmatch(name):
                yield Crossing("process", index + 1, "Into a worker process", keeps_context=False)


def _packages(frames: Sequence[Frame]) -> Iterator[Crossing]:
    current = None
    for index, frame in enumerate(frames):
        if frame.owner.origin == "stdlib":
            continue
        owner = frame.owner.package or "your code"
        if current is not None and owner != current:
            yield Crossing("package", index, f"From {current} into {owner}")
        current = owner
