"""The boundaries that a call path crosses: threads, tasks, processes and packages."""

import re
from collections.abc import Iterator, Sequence

from crashlab.model import Crossing, Frame, Stack
from crashlab.model.stack import describe

from .discovery import named

_THREAD_START = re.compile(
    r"concurrent/futures/thread\.py:run|threading\.py:run|multiprocessing/pool\.py:worker"
    r"|anyio/_backends/_asyncio\.py:run"
)
_PLUMBING = re.compile(r"(concurrent/futures/\w+|threading|asyncio/(futures|tasks))\.py:")
_RUN_AS_ARGUMENT = re.compile(r"\.run\s*,")
_PLAIN_CALL = re.compile(r"(run_in_executor|\.map|\.submit)\((?!.*\.run\b).+\)")
_TASK_CALL = re.compile(r"\b(create_task|gather|ensure_future|start_soon)\(")
_PROCESS_START = re.compile(r"concurrent/futures/process\.py:_process_worker|multiprocessing/process\.py:run")


def crossings(stack: Stack) -> tuple[Crossing, ...]:
    found = [*_threads(stack), *_tasks(stack), *_processes(stack), *_packages(stack.frames)]
    return tuple(sorted(found, key=lambda crossing: crossing.frame))


def _is_among(label: str, copiers: str) -> bool:
    """Whether a frame is in code that runs work inside a copy of the caller's context.

    Context.run is C code and leaves no frame, so its only trace is who sent the work, or who received it.
    """
    return any(label.startswith(paths) for paths in named("tracebacks", copiers))


def _threads(stack: Stack) -> Iterator[Crossing]:
    for index, name in enumerate(stack.labels):
        previous = stack.labels[index - 1] if index else ""
        if not _THREAD_START.fullmatch(name) or _THREAD_START.fullmatch(previous):
            continue
        # anyio has two functions called run; only its worker thread's follows the hand-over.
        if name.startswith("anyio/") and not previous.endswith(":run_sync_in_worker_thread"):
            continue
        sender = next((i for i in reversed(range(index)) if not _PLUMBING.match(stack.labels[i])), None)
        below = range(index + 1, len(stack.labels))
        receiver = next((i for i in below if not _PLUMBING.match(stack.labels[i])), index)
        keeps = _keeps_context(stack, sender, receiver)
        text = "a thread of its own"
        if sender is not None:
            text = f"a worker thread, from {describe(stack.frames[sender])}"
        effect = {True: "; ContextVars are copied", False: "; ContextVars are not copied", None: ""}
        yield Crossing("thread", receiver, f"Into {text}{effect[keeps]}", keeps)


def _keeps_context(stack: Stack, sender: int | None, receiver: int) -> bool | None:
    if _is_among(stack.labels[receiver], "CONTEXT_RECEIVERS"):
        return True
    if sender is None:
        return None
    code = stack.frames[sender].code
    # `x.run` handed over as the job is Context.run, unless a method of that name is what started.
    through_context = _RUN_AS_ARGUMENT.search(code) and stack.frames[receiver].function != "run"
    if through_context or "copy_context(" in code or _is_among(stack.labels[sender], "CONTEXT_SENDERS"):
        return True
    return False if _PLAIN_CALL.search(code) else None


def _tasks(stack: Stack) -> Iterator[Crossing]:
    for index, frame in enumerate(stack.frames[:-1]):
        if call := _TASK_CALL.search(frame.code):
            text = f"Into a new task, through {call[1]}() in {describe(frame)}"
            yield Crossing("task", index + 1, text, keeps_context=True)
        elif stack.labels[index] == "asyncio/base_events.py:run_until_complete":
            yield Crossing("task", index + 1, "Into the event loop's main task", keeps_context=True)
    if stack.in_group and stack.frames:
        start = min(len(stack.frames) - len(stack.raised.frames), len(stack.frames) - 1)
        yield Crossing("task", start, "Inside a task group, which wrapped the error in a group")


def _processes(stack: Stack) -> Iterator[Crossing]:
    for index, name in enumerate(stack.labels[:-1]):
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
