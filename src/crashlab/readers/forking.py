"""Sharing work among the cores.

A forked process has all that is loaded, where a new interpreter would spend much of the time getting ready.
Only a command may ask for this: a library cannot know what else its process holds.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, BinaryIO, NoReturn, TypeVar

from crashlab.model import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each process takes memory, and compiles for itself the patterns that it needs.
_MOST_PROCESSES = 4
_LEAST_SHARE = 50


def usable_cores() -> int:
    """On macOS the system's own libraries do not survive a fork, and nowhere do another thread's locks."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def at_once(tasks: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """Do the first task here and each other in a process of its own. The first to fail, in order, raises."""
    with ExitStack() as stack:
        if len(tasks) > 1:
            # A collection writes to every object, and each page that is written to has to be copied.
            gc.freeze()
        others = [stack.enter_context(_forked(task)) for task in tasks[1:]]
        return [result() for result in (*tasks[:1], *others)]


def shared_out(work: Callable[[_Item], _Result], items: Sequence[_Item], cores: int) -> list[_Result]:
    """As `map`, for work of about a millisecond an item."""
    count = max(min(cores, len(items) // _LEAST_SHARE), 1)

    def share(first: int) -> list[_Result]:
        return [work(item) for item in items[first::count]]

    shares = at_once([partial(share, first) for first in range(count)])
    return [shares[index % count][index // count] for index in range(len(items))]


@contextmanager
def _forked(task: Callable[[], _Result]) -> Iterator[Callable[[], _Result]]:
    """Yields a call for the result."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as incoming, os.fdopen(writing, "wb") as outgoing:
        try:
            child = os.fork()
        except OSError:
            child = None
        if child is None:
            yield task
            return
        if not child:
            incoming.close()
            _serve(task, outgoing)
        try:
            outgoing.close()
            yield partial(_result, incoming)
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(task: Callable[[], object], outgoing: BinaryIO) -> NoReturn:
    try:
        try:
            outcome = task()
        except Exception as error:
            vars(error)["__notes__"] = [traceback.format_exc()]  # Its frames stay behind.
            outcome = error
        with outgoing:
            # Whole, so that none of the pickling waits until the other process is ready to read.
            outgoing.write(pickle.dumps(outcome))
    finally:
        os._exit(0)


def _result(incoming: BinaryIO) -> Any:
    try:
        outcome = pickle.load(incoming)
    except (EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            "A second process of crashlab was killed before it had finished.",
            "Check that the machine has memory to spare, and try again.",
        ) from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
