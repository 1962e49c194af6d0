"""What any Python traceback shows of how its code was reached."""

from collections.abc import Iterator

from crashlab.model import Fact, Stack

from . import facts

CONTEXT_SENDERS = ("asyncio/threads.py", "anyio/")


def observe(stack: Stack) -> Iterator[Fact]:
    if stack.rooted:
        yield facts.ROOTED.seen("The stack is whole, from its entry")
