"""Telling a handler that broke from one that did its job.

Python prints both as "During handling of the above exception". A translation or a fallback has dealt with the
first error, so its own is the crash. A report or a clean-up that fails has only hidden the first error.
"""

import re
from collections.abc import Sequence

from crashlab.model import Frame

from . import syntax
from .tree import ExceptionTree

# What Python raises for a mistake in the code. A program that means to raise one has a `raise` to show.
_SLIPS = {
    *("UnboundLocalError", "NameError", "AttributeError", "TypeError", "KeyError", "IndexError"),
    *("ZeroDivisionError", "UnicodeEncodeError"),
}
_TIDYING = re.compile(
    r"(?:^|_)a?(?:exit|close|clean_?up|tear_?down|shut_?down|dispose|disconnect|roll_?back|release|unlock"
    r"|flush|finali[sz]e|terminate|kill|stop|quit|detach|unlink|remove|rmtree|rmdir)(?:_|$)"
)
_REPORTING = re.compile(
    r"(?:^|\.)_*(?:print(?:_\w+)?|log(?:ger|ging)?(?:[._]\w+)?|on_\w*(?:error|failure)"
    r"|(?:report|record|capture|notify|send|save)_\w*(?:error|exception|failure|alert)s?|notify|alert)$"
)
_CALL = re.compile(r"(?:await )?((?:[\w.]|\([^()]*\)(?=\.)|\[[^\[\]]*\])+)\(")
_CAUGHT = re.compile(r"(?<![\w.'\"])(?:e|ex|exc|err|error|exception)\b(?!\s*[=:'\"(]| \w)")
_MISSING_ATTRIBUTE = re.compile(r"^'NoneType' object has no attribute '(\w+)'")
_TARGET = re.compile(r"[\w.]+(?= = )")
# Code tries these in the expectation that they may fail, and goes on another way.
_LOOKUPS = {"KeyError", "IndexError", "AttributeError", "TypeError", "ValueError", "FileNotFoundError"}
_PARSING = re.compile(r"\w*(?:Decode|Pars(?:e|er|ing)|Syntax|Validation)(?:Error|Exception)")


def hides(later: ExceptionTree, first: ExceptionTree) -> bool:
    """Whether `later` is an accident in the handling of `first`."""
    slip = _is_slip(later)
    name = re.escape(first.name)
    if later.name in _SLIPS and re.search(
        rf"(?:of type |'){name}'? (?:object|is not)|not \"{name}\"", later.message
    ):
        # The error itself was misused, as in "'Timeout' object has no attribute 'message'".
        return True
    handler = _handler_frames(later, first)
    if later.name == "UnboundLocalError" and len(handler) <= 1:
        # The first error kept the variable from being set.
        return True
    if first.name in syntax.IMPORT_ERRORS:
        return False
    if not handler:
        return not later.top_seen and _is_the_end_of_an_accident(later)
    if _tidies_or_reports(handler):
        return True
    code = handler[0].code
    if slip and syntax.RAISE.match(code):
        # The translation itself went wrong.
        return True
    if _was_expected(first):
        return False
    if not slip:
        # A function that was handed the error raises its translation with a `raise`.
        last = handler[-1].code
        return bool(_CALL.match(code) and _CAUGHT.search(code) and last and not syntax.RAISE.match(last))
    return bool(_CAUGHT.search(code)) or (len(handler) == 1 and not _tries_another_way(code, first))


def _is_slip(error: ExceptionTree) -> bool:
    if error.name not in _SLIPS:
        return False
    code = error.frames[-1].code if error.frames else ""
    if not syntax.RAISE.match(code):
        # With no source to tell, these two are as often raised on purpose.
        return bool(code) or error.name not in ("KeyError", "TypeError")
    # The slip can be in the arguments of another exception.
    return syntax.class_raised_by(code) not in ("", error.name)


def _handler_frames(later: ExceptionTree, first: ExceptionTree) -> Sequence[Frame]:
    """The frames from the handler down. The first error's traceback starts in the function that has it."""
    positions = {(frame.file, frame.function): position for position, frame in enumerate(later.frames)}
    for frame in first.frames[:1]:
        if (position := positions.get((frame.file, frame.function))) is not None:
            return later.frames[position:]
    return ()


def _is_the_end_of_an_accident(later: ExceptionTree) -> bool:
    """For a traceback whose handler has been cut away."""
    names = [*(frame.function for frame in later.frames), *_MISSING_ATTRIBUTE.findall(later.message)]
    return any(map(_TIDYING.search, names)) or (later.name == "NameError" and not later.frames)


def _tidies_or_reports(handler: Sequence[Frame]) -> bool:
    code = handler[0].code
    if syntax.RAISE.match(code):
        return False
    names = [call[1]] if (call := _CALL.match(code)) else []
    # A `with` statement does not name what it calls, and a line whose result is used is a fallback.
    names += [frame.function for frame in handler[1:2] if not code or frame.function.endswith("exit__")]
    return any(_TIDYING.search(name.rpartition(".")[2]) or _REPORTING.search(name.lower()) for name in names)


def _was_expected(error: ExceptionTree) -> bool:
    if _PARSING.fullmatch(error.name):
        return True
    calls = [frame for frame in error.frames[1:] if not frame.function.startswith("__")]
    return error.name in _LOOKUPS and not calls and not syntax.RAISE.match(error.frames[0].code)


def _tries_another_way(code: str, first: ExceptionTree) -> bool:
    """Whether a line of the handler makes the result that the failed line should have made."""
    ours, theirs = _TARGET.match(code), _TARGET.match(first.frames[0].code)
    return code.startswith("return ") or bool(ours and theirs and ours[0] == theirs[0])
