"""Everything that one stretch of text says went wrong."""

import re
from bisect import bisect_left
from typing import Literal, NamedTuple

from .layouts import as_cpython
from .mentions import Setting, may_mention, mention_in
from .prefixes import streams
from .sections import Section
from .tracebacks import Printed, attach_warnings, join_consequences, read_tracebacks
from .tree import ExceptionTree
from .unfolding import unfolded_lines

# How many lines from its frames an error may be written, and still be taken for theirs.
_REACH = 16
_INTRODUCTION = 4
_FOREIGN_FRAME = re.compile(r"(?:^|\s)at \S.*(?:\.(?:[cm]?[jt]sx?|java|kt|scala)|node:\S+):\d")


class Sighting(NamedTuple):
    """One occurrence of a failure."""

    tree: ExceptionTree
    setting: Setting | Literal["traceback"]
    warnings: tuple[str, ...] = ()


def sightings_in(text: str) -> list[Sighting]:
    return [found for lines in streams(unfolded_lines(text)) for found in _sightings(as_cpython(lines))]


def _sightings(lines: list[str]) -> list[Sighting]:
    printed, texts = read_tracebacks(lines)
    if not printed and not any(may_mention(text.line.text) for text in texts):
        return []
    traced = [failure for failure in printed if _is_traced(failure.tree)]
    settings = _lone_errors([failure for failure in printed if not _is_traced(failure.tree)], texts, lines)
    lone = sorted(settings, key=lambda failure: failure.start)
    starts = [failure.start for failure in lone]
    for failure in traced:
        nearby = lone[bisect_left(starts, failure.start - _REACH) : bisect_left(starts, failure.end + _REACH)]
        if nearby:
            _complete(failure, [other for other in nearby if other in settings], settings)
    # Frames with neither a header nor an error are a stack that someone printed, or a list of places.
    failures = [one for one in traced if one.tree.type or one.tree.message or one.tree.top_seen]
    failures += [one for one in settings if settings[one] == "alone" and one.tree.type]
    failures = join_consequences(sorted(failures, key=lambda failure: failure.start), lines)
    failures += [one for one in settings if settings[one] != "alone" or not one.tree.type]
    attach_warnings(failures, texts, lines)
    return [
        Sighting(one.tree, "traceback" if _is_traced(one.tree) else settings[one], tuple(one.warnings))
        for one in sorted(failures, key=lambda failure: failure.start)
    ]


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
        if (found := mention_in(text.line.raw)) and not _is_no_crash(lines, text.start):
            settings[Printed(ExceptionTree(found.type, found.message), text.start, text.end)] = found.setting
    return settings


def _is_no_crash(lines: list[str], position: int) -> bool:
    following = lines[position + 1] if position + 1 < len(lines) else ""
    return bool(_FOREIGN_FRAME.search(following[:1000])) or _is_documentation(lines, position)


def _is_documentation(lines: list[str], position: int) -> bool:
    """Whether a line is an entry of a docstring's `Raises:` or of a dict that is keyed by exception."""
    line = lines[position]
    if line[:1] not in (" ", "\t"):
        return False
    indentation = line[: len(line) - len(line.lstrip())]
    above = reversed(lines[max(position - _REACH, 0) : position])
    title = next(
        (other.strip() for other in above if other.strip() and not other.startswith(indentation)), ""
    )
    return line.endswith(",") or title in ("Raises:", "Throws:") or title.endswith("= {")


def _complete(failure: Printed, nearby: list[Printed], settings: dict[Printed, Setting]) -> None:
    """Give frames the error that is written above or below them, and drop the line that announces them."""
    tree = failure.tree
    above = [other for other in reversed(nearby) if other.start <= failure.start]
    below = [other for other in nearby if other.start > failure.start]
    if not tree.type or not (tree.message or tree.gapless):
        fitting = [other for other in (*above, *below) if tree.name in ("", other.tree.name)]
        # The words of a log record next to a typed error only introduce it.
        fitting.sort(key=lambda other: (not other.tree.type, settings[other] == "doubtful"))
        if fitting and (settings[fitting[0]] != "doubtful" or tree.top_seen):
            error = fitting[0].tree
            tree.type, tree.message, tree.notes = error.type, error.message, error.notes
            del settings[fitting[0]]
    for other in above:
        if not other.tree.type and failure.start - other.end < _INTRODUCTION:
            settings.pop(other, None)
