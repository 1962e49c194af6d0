"""Sharing a list of tasks between this process and helpers.

multiprocessing will not do in a library: it forks the caller's threads, or runs the caller's script again.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Generic, TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

# The path is set first, so that nothing is imported from the working folder, which may be the project.
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_MOST_PROCESSES = 4


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_PROCESSES)


def shared_out(
    tasks: Sequence[_Task], here: Callable[[_Task], _Result], there: Callable[[_Task], _Result], helpers: int
) -> Iterator[tuple[_Task, _Result]]:
    """Each task with its result, as they come. This process starts at the front, and the helpers at the back.

    `there` is pickled for them. What they fail to do, for whatever reason, is done `here`.
    """
    board: _Board[_Result] = _Board()
    left = set(range(len(tasks)))
    with ExitStack() as stack:
        threads = {}
        for turn in range(helpers if _is_python() else 0):
            numbers = range(len(tasks) - 1 - turn, 0, -helpers)
            request = pickle.dumps((there, [tasks[number] for number in numbers]))
            with suppress(OSError, RuntimeError):
                process = _helper()
                stack.callback(process.kill)
                thread = threading.Thread(target=board.follow, args=(process, request, numbers))
                thread.start()
                threads[process] = thread
        for number, task in enumerate(tasks):
            if board.claims.setdefault(number, None) is None:
                board.results[number] = here(task)
            while board.results:
                done, result = board.results.popitem()
                left.remove(done)
                yield tasks[done], result
        for process, thread in threads.items():
            if process not in board.claims.copy().values():
                process.kill()
            thread.join()
    for number in left:
        yield tasks[number], board.results[number] if number in board.results else here(tasks[number])


class _Board(Generic[_Result]):
    """Who has taken which task, and the results that are not handed on yet."""

    def __init__(self) -> None:
        self.claims: dict[int, object] = {}
        self.results: dict[int, _Result] = {}

    def follow(self, process: subprocess.Popen[bytes], request: bytes, numbers: range) -> None:
        """Take a helper's results until it comes to a task that is taken."""
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(Exception), ExitStack() as stack:
            stack.enter_context(process)
            stack.callback(process.kill)
            process.stdin.write(request)
            process.stdin.flush()
            pickle.load(process.stdout)
            for number in numbers:
                if self.claims.setdefault(number, process) is not process:
                    return
                self.results[number] = pickle.load(process.stdout)


def _is_python() -> bool:
    """In a frozen or embedding program, such as uWSGI, the executable is that program."""
    return not getattr(sys, "frozen", False) and Path(sys.executable or "").name.lower().startswith("py")


def _helper() -> subprocess.Popen[bytes]:
    path = [*(str(each) for each in sys.path if Path(each).is_absolute()), str(Path(__file__).parents[2])]
    command = [sys.executable, "-X", f"utf8={sys.flags.utf8_mode}", "-c", _START, *path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def serve() -> None:
    """The life of a helper. It says that it is ready, then writes each result."""
    # The work frees its own memory.
    gc.disable()
    work, tasks = pickle.load(sys.stdin.buffer)

    def send(message: object) -> None:
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    send(None)
    for task in tasks:
        send(work(task))
