"""What any Python traceback shows of how its code was reached."""

import re
from collections.abc import Iterator, Sequence

from crashlab.model import Fact, Frame, Stack
from crashlab.model.stack import describe

from ..discovery import named
from . import facts

CONTEXT_SENDERS = ("asyncio/threads.py", "anyio/")

_ITERATES = re.compile(r"\bfor\b.+\bin\b|\byield from\b|\b(?:a?next|a?send|list|tuple|join|__a?next__)\(")
_AWAITS = re.compile(r"\bawait\b|\b(?:run|run_until_complete|gather|wait_for)\(")
_FORWARDS = re.compile(r"\((?:\w+, )?\*\w*args\b")
_INLINE = ("", "<module>", "<listcomp>", "<dictcomp>", "<setcomp>")


def observe(stack: Stack) -> Iterator[Fact]:
    if stack.rooted:
        yield facts.ROOTED.seen("The stack is whole, from its entry")
    yield from run_as_value(stack)
    if stack.complete and all(frame.code for frame in stack.frames if frame.owner.origin == "user"):
        yield facts.FUNCTION_RUN_AS_VALUE.ruled_out()


def run_as_value(stack: Stack) -> Iterator[Fact]:
    """A traceback does not show where a generator, a coroutine or a callback was made, only what ran it."""
    callers: list[Frame] = []
    for index, frame in enumerate(stack.frames):
        if frame.owner.origin != "user":
            continue
        if index and (how := _how(frame, stack.frames[:index], callers)):
            text = f"{describe(frame)} is {how} as a value: no line above calls it by name"
            yield facts.FUNCTION_RUN_AS_VALUE.seen(text, frame.location, how=how)
        callers.append(frame)


def _how(frame: Frame, above: Sequence[Frame], callers: Sequence[Frame]) -> str | None:
    if frame.function in _INLINE or frame.function.startswith("<cell") or _is_named(frame, callers):
        return None
    if _ITERATES.search(above[-1].code) or frame.function in ("<genexpr>", "__next__", "__anext__"):
        return "iterated"
    if not callers or above[-1].owner.origin == "library":
        # A server calls a request's handler by value too, and that is where a piece of work begins.
        later = [path for paths in named("tracebacks", "LATE_CALLERS") for path in paths]
        return "called" if any(each.owner.path in later for each in above) else None
    # A decorator's wrapper runs under the name of the function that it wraps.
    if _FORWARDS.search(frame.code) or frame.function == "__init__":
        return None
    return "awaited" if _AWAITS.search(callers[-1].code) else "called"


def _is_named(frame: Frame, callers: Sequence[Frame]) -> bool:
    if frame.function in ("<genexpr>", "<lambda>"):
        return bool(callers) and (callers[-1].file, callers[-1].line) == (frame.file, frame.line)
    call = re.compile(rf"\b{re.escape(frame.function)}(?:\.\w*(?:invoke|run))?\(")
    return any(call.search(caller.code) for caller in callers)
