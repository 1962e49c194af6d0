"""Finding the error of frames that lack one: it is often written above them, below them or in the title."""

import re
from bisect import bisect_left

from . import syntax
from .mentions import Setting
from .sections import Section
from .tracebacks import Printed
from .tree import ExceptionTree

# How many lines from its frames an error may be written, and still be taken for theirs.
REACH = 16
_INTRODUCTION = 4
_QUOTED_WORDS = re.compile(r"(?:[^`]*:)? *`([^`=]+ [^`=]+ [^`=]*[^`=)])`\.?")
_LITERAL_MESSAGE = re.compile(r"raise [\w.]+\((['\"])([^'\"\\]+)\1\)(?: from \w+)?")


def complete(traced: list[Printed], lone: dict[Printed, Setting], texts: list[Section]) -> None:
    """Give frames their error. It is taken out of `lone`, as is a line that only announces a traceback."""
    ordered = sorted(lone, key=lambda error: error.start)
    starts = [error.start for error in ordered]
    for failure in traced:
        tree = failure.tree
        span = ordered[bisect_left(starts, failure.start - REACH) : bisect_left(starts, failure.end + REACH)]
        above = [error for error in reversed(span) if error in lone and error.start <= failure.start]
        below = [error for error in span if error in lone and error.start > failure.start]
        if not tree.type or not (tree.message or tree.gapless):
            fitting = _fitting(failure, [*above, *below], lone)
            if len(traced) == 1 and not any(error.tree.type for error in fitting):
                fitting = _only_one_written(failure, lone) or fitting
            if fitting:
                error = fitting[0].tree
                tree.type, tree.message, tree.notes = error.type or tree.type, error.message, error.notes
                del lone[fitting[0]]
            if not tree.type:
                _take_from_the_raise(tree)
            if len(traced) == 1 and not tree.message:
                tree.message = _quoted_beside(failure, texts)
        for other in above:
            if not other.tree.type and failure.start - other.end < _INTRODUCTION:
                lone.pop(other, None)


def _fitting(failure: Printed, errors: list[Printed], lone: dict[Printed, Setting]) -> list[Printed]:
    """The errors that may be these frames', the likeliest first."""
    tree = failure.tree
    if tree.name:
        fitting = [error for error in errors if error.tree.name == tree.name]
    else:
        raised = syntax.class_raised_by(_last_code(tree))
        # An error right above the frames is theirs even so: a class can be imported under another name.
        fitting = [
            error
            for error in errors
            if not raised or error.tree.name in ("", raised) or 0 <= failure.start - error.end <= 1
        ]
    if not tree.top_seen:
        # A log may well print a stack beside an error that it only warns of.
        fitting = [error for error in fitting if lone[error] != "doubtful" or not error.logged]
    # The words of a log record next to a typed error only introduce it.
    return sorted(fitting, key=lambda error: (not error.tree.type, lone[error] in ("doubtful", "title")))


def _only_one_written(failure: Printed, lone: dict[Printed, Setting]) -> list[Printed]:
    """In an issue, the example code may stand between the error and its frames."""
    written = [error for error in lone if error.tree.type and not error.logged]
    return _fitting(failure, written, lone) if len({error.tree.name for error in written}) == 1 else []


def _last_code(tree: ExceptionTree) -> str:
    return tree.frames[-1].code if tree.frames else ""


def _take_from_the_raise(tree: ExceptionTree) -> None:
    code = _last_code(tree)
    tree.type = syntax.class_raised_by(code)
    if tree.type and (literal := _LITERAL_MESSAGE.fullmatch(code)):
        tree.message = repr(literal[2]) if tree.type == "KeyError" else literal[2]


def _quoted_beside(failure: Printed, texts: list[Section]) -> str:
    """A message with nothing to mark it as an error, except that it is set as code next to the frames."""
    for text in texts:
        near = failure.start - _INTRODUCTION <= text.start < failure.end + _INTRODUCTION
        if near and (found := _QUOTED_WORDS.fullmatch(text.line.text[:500])):
            return found[1]
    return ""
