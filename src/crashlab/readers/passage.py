"""Everything that one stretch of text says went wrong."""

import re
from typing import Literal, NamedTuple

from . import syntax
from .completion import REACH, complete
from .layouts import as_cpython
from .mentions import Setting, may_mention, mention_in
from .prefixes import streams
from .quotations import unquoted
from .sections import Section
from .tracebacks import Printed, attach_warnings, join_consequences, read_tracebacks
from .tree import ExceptionTree
from .unfolding import unfolded_lines

_STACK = re.compile(r"Stack \(most recent|Call stack:|(?:created|allocated) at|Stack for ")
_TITLE = re.compile(
    r"#{1,6} |\[(?i:bug|issue|question|help)[\w ]{0,20}\]|(?i:title|subject|bug): |.{1,300} #\d+$"
)
_FOREIGN_FRAME = re.compile(r"(?:^|\s)at \S.*(?:\.(?:[cm]?[jt]sx?|java|kt|scala)|node:\S+):\d")


class Sighting(NamedTuple):
    """One occurrence of a failure."""

    tree: ExceptionTree
    setting: Setting | Literal["traceback"]
    warnings: tuple[str, ...] = ()


def sightings_in(text: str) -> list[Sighting]:
    writers = streams(unquoted(unfolded_lines(text)))
    return [found for lines in writers for found in _sightings(as_cpython(lines))]


def _sightings(lines: list[str]) -> list[Sighting]:
    printed, texts = read_tracebacks(lines)
    if not printed and not any(may_mention(text.line.text) for text in texts):
        return []
    traced = [failure for failure in printed if _is_traced(failure.tree)]
    settings = _lone_errors([failure for failure in printed if not _is_traced(failure.tree)], texts, lines)
    complete(traced, settings, texts)
    failures = [one for one in traced if _is_failure(one.tree)]
    # Frames with neither a header nor an error may be a stack that someone printed, or a list of places.
    for one in traced:
        if not _is_failure(one.tree) and _may_be_cut(one, lines):
            settings[one] = "frames"
    failures += [one for one in settings if settings[one] == "alone" and one.tree.type]
    failures = join_consequences(sorted(failures, key=lambda failure: failure.start), lines)
    failures += [one for one in settings if settings[one] != "alone" or not one.tree.type]
    attach_warnings(failures, texts, lines)
    return [
        Sighting(one.tree, _setting_of(one, settings), tuple(one.warnings))
        for one in sorted(failures, key=lambda failure: failure.start)
    ]


def _setting_of(failure: Printed, settings: dict[Printed, Setting]) -> Setting | Literal["traceback"]:
    setting = settings.get(failure)
    if setting is None or (setting == "alone" and _is_traced(failure.tree)):
        return "traceback"
    return setting


def _may_be_cut(failure: Printed, lines: list[str]) -> bool:
    """Whether frames are as Python prints them, and nothing says that they are a mere stack."""
    above = " ".join(lines[max(failure.start - 2, 0) : failure.start])
    return any(frame.code for frame in failure.tree.frames) and not _STACK.search(above)


def _is_failure(tree: ExceptionTree) -> bool:
    """A chain counts even if the text ends before the frames of its last link."""
    return bool(tree.type or tree.message or tree.top_seen or tree.cause or tree.context)


def _is_traced(tree: ExceptionTree) -> bool:
    return bool(tree.frames or tree.members or tree.cause or tree.context or tree.earlier)


def _lone_errors(printed: list[Printed], texts: list[Section], lines: list[str]) -> dict[Printed, Setting]:
    settings: dict[Printed, Setting] = {}
    for failure in printed:
        tree, line = failure.tree, lines[failure.start]
        if tree.type == "ExceptionGroup" and not tree.message:
            continue
        if not tree.type or tree.name.endswith("RemoteTraceback") or _is_no_crash(lines, failure.start):
            continue
        if tree.message or line == line.lstrip():
            settings[failure] = "alone"
    for text in texts:
        found = mention_in(text.line.raw)
        if found and not _is_no_crash(lines, text.start):
            logged = syntax.is_log_record(text.line.text)
            error = Printed(ExceptionTree(found.type, found.message), text.start, text.end, logged)
            is_title = not (found.type or logged) and _is_title(lines, text.start)
            settings[error] = "title" if is_title and found.setting != "doubtful" else found.setting
    return settings


def _is_title(lines: list[str], position: int) -> bool:
    line = lines[position]
    return bool(_TITLE.match(line)) or (position == 0 and line.startswith("Error: "))


def _is_no_crash(lines: list[str], position: int) -> bool:
    following = lines[position + 1] if position + 1 < len(lines) else ""
    return bool(_FOREIGN_FRAME.search(following[:1000])) or _is_documentation(lines, position)


def _is_documentation(lines: list[str], position: int) -> bool:
    """Whether a line is an entry of a docstring's `Raises:` or of a dict that is keyed by exception."""
    line = lines[position]
    if line[:1] not in (" ", "\t"):
        return False
    indentation = line[: len(line) - len(line.lstrip())]
    above = reversed(lines[max(position - REACH, 0) : position])
    title = next(
        (other.strip() for other in above if other.strip() and not other.startswith(indentation)), ""
    )
    return line.endswith(",") or title in ("Raises:", "Throws:") or title.endswith("= {")
