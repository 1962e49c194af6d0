"""What LangGraph's frames, notes and messages say of the run that failed."""

import re

from crashlab.model import Crash

CONTEXT_SENDERS = CONTEXT_RECEIVERS = ("langgraph/pregel/",)

_LIMIT_REACHED = re.compile(r"Recursion limit of (\d{1,12}) reached")

_TASK = re.compile(r"During task with name '(.{1,200}?)'(?!\w)")


def running_tasks(crash: Crash) -> list[str]:
    """The nodes that LangGraph says were running, innermost first."""
    texts = [text for raised in crash.exceptions for text in (raised.message, *raised.notes)]
    return [name for text in texts for name in _TASK.findall(text)]


def recursion_limits(crash: Crash) -> list[int]:
    """The limits that LangGraph says were reached."""
    matches = (_LIMIT_REACHED.search(raised.message) for raised in crash.exceptions)
    return [int(found[1]) for found in matches if found]


def placeholders(crash: Crash) -> dict[str, str]:
    tasks = running_tasks(crash)
    return {"node": tasks[0]} if tasks else {}
