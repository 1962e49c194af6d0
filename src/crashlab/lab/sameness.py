"""What "the same crash" means, and which crashes a run printed."""

import re
from typing import NamedTuple

from crashlab.model import Crash, InputError
from crashlab.readers import normalise_message, read_text

_VARIES_WITH_PYTHON = re.compile(r"\. Did you (mean|forget).*|^[\w.<>]+\.(?=\w+\(\) )")
# These have frames of their own only before Python 3.12.
_INLINED = ("<listcomp>", "<dictcomp>", "<setcomp>")


class Signature(NamedTuple):
    """Looser than a fingerprint, because fixes and releases change the frames above the raise."""

    type: str
    message: str
    function: str


def signature(crash: Crash) -> Signature:
    raised = crash.exception
    # Pythons differ in the spellings that they suggest, and in whether they name a method's class.
    message = normalise_message(_VARIES_WITH_PYTHON.sub("", raised.message))
    if raised.name == "RecursionError":  # The stack overflows at an arbitrary point of the cycle.
        return Signature(raised.name, "", "")
    functions = [frame.function for frame in raised.frames if frame.function not in _INLINED]
    return Signature(raised.name, message, functions[-1] if functions else "")


def crashes_in(output: str) -> list[Crash]:
    """The crashes that a run printed. The one that ended it comes last, even if a finalizer's follows."""

    def finality(crash: Crash) -> tuple[bool, bool, int]:
        entries = [raised.frames[0] for raised in crash.exceptions if raised.frames]
        from_top = any(frame.function == "<module>" for frame in entries)
        return from_top, bool(entries), output.rfind(crash.exception.headline)

    try:
        return sorted(read_text(output), key=finality)
    except InputError:
        return []
