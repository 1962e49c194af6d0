"""How the functions on a crash's stack changed across a boundary."""

import difflib
from collections.abc import Iterator
from functools import cache

from crashlab.model import Crash, Listing

from .flip import Flip
from .stack_source import read_source, traceable_frames

_MOST_FUNCTIONS = 4
_MOST_LINES = 50


def changed_functions(flip: Flip, crash: Crash) -> Listing | None:
    """From the older release to the newer, innermost function first. `crash` is the crashing side's."""
    diffs = list(_diffs(flip, crash))
    if not diffs:
        return None
    old, new = flip.in_order
    if rest := diffs[_MOST_FUNCTIONS:]:
        diffs[_MOST_FUNCTIONS:] = [f"{len(rest)} more functions on the stack changed."]
    return Listing(f"Changes on the stack from {flip.label(old)} to {flip.label(new)}", "\n\n".join(diffs))


def _diffs(flip: Flip, crash: Crash) -> Iterator[str]:
    source = cache(read_source)
    seen = set()
    for ending, frame in reversed(list(traceable_frames(crash, flip.bad))):
        statement = source(ending, flip.bad).statement_at(frame.line or 0)
        if statement is None or (ending, statement.scope) in seen:
            continue
        seen.add((ending, statement.scope))
        before, after = (source(ending, side).definition(statement.scope) for side in flip.in_order)
        heading = f"{frame.owner.path}: {statement.scope or '<module>'}"
        if not any(source(ending, flip.good).definition(statement.scope)):
            yield f"{heading} is not there in {flip.good.label}."
        elif before != after:
            lines = list(difflib.unified_diff(before, after, lineterm="", n=2))[2:]
            # The numbers of a hunk count from the top of the function, which would mislead.
            lines = ["..." if line.startswith("@@") else line for line in lines][1:]
            if len(lines) > _MOST_LINES:
                lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES} more lines"]
            yield "\n".join([heading, *lines])
