"""What belongs to a web request is read in a worker thread, which does not have it."""

import re

from crashlab.model import Hypothesis

from .error import Error

_LACKS_CONTEXT = r"(?i)(outside|not within)( of)?( an?)? (request|app\w*) context"
_WORKER = re.compile(r"concurrent/futures/thread\.py:run|threading\.py:run")


def read(error: Error) -> Hypothesis | None:
    if error.name != "RuntimeError" or not error.says(_LACKS_CONTEXT):
        return None
    labels = error.stack.labels
    starts = [position for position, label in enumerate(labels) if _WORKER.fullmatch(label)]
    work = error.stack.frames[starts[-1] + 1 :] if starts else ()
    # A server's own threads set the context up, so the user's function has to be the first that runs.
    if not work or work[0].owner.origin != "user":
        return None
    return error.answer(
        "context",
        f"{work[0].function}() runs in a worker thread, which does not have its caller's context",
        f"{error.caller} reads something that is kept in a context variable, such as the current request. "
        "A thread or an executor starts with none of them set.",
        f"Read the value before the thread starts, and pass it to {work[0].function}().",
        "Or, if the caller waits for it, start it with `asyncio.to_thread()` or `copy_context().run`.",
    )
