"""Separating the programs that share a log, and taking the log's prefix off their lines.

No list of log formats could be complete. Whatever stands before a line that can only be part of a traceback
is a prefix, and the lines that start the same way, give or take times and counters, are one program's.
"""

import re
from functools import lru_cache
from itertools import pairwise

_ANCHOR = re.compile(
    r"File \"[^\"]{1,1000}\", line \d|[╭┌]─+ (?:Traceback|Sub-exc)|│ ❱|-{2,}> +\d+ "
    r"|(?<!\S)(?:[^\s:]{1,500}\.py:\d+: in \S+$|E {3,}\w)"
)
_GROUP_MARK = re.compile(r"\+-[+-]-{4}|\+ Exception Group")
_LEVEL = r"TRACE|DEBUG|INFO|NOTICE|WARNING|WARN|ERROR|CRITICAL|FATAL|DEFAULT"
_TOKEN = re.compile(
    rf"(?P<level>\b(?i:{_LEVEL})\b)"
    r"|(?P<time>\d{4}-\d\d-\d\dT\d[\d:.,]*)"
    r"|(?P<date>\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|AM|PM)\b)"
    # Digits joined to a name tell `api-1` from `api-2`; other numbers change from line to line.
    r"|(?P<name>[A-Za-z]{2}\w*(?:[-._\[]\w+)*|pid=\d+)"
    r"|(?P<number>\d+(?:\.\d+)?)|(?P<space>\s+)|(?P<other>.)"
)
_PATTERNS = {
    "level": rf"(?i:{_LEVEL})",
    "time": r"\d{4}-\d\d-\d\dT\d[\d:.,]*",
    "date": r"[A-Z][A-Za-z]{1,2}",
    "number": r"\d+(?:\.\d+)?",
    "space": r"\s+",
}
_LONGEST_PREFIX = 400
_LONGEST_BULLET = 2
_MOST_STREAMS = 200


def streams(lines: list[str]) -> list[list[str]]:
    """The lines of each prefixed writer of a traceback, and then all the remaining lines."""
    shapes = _learn(lines)
    if not shapes:
        return [lines]
    # The longest first: `api-1 | [worker]` is more telling than `api-1 |`.
    ordered = sorted(shapes, key=len, reverse=True)
    pattern = _compiled("|".join(f"({shape})" for shape in ordered))
    found: dict[int | None, list[str]] = {}
    rest: list[str] = []
    for line in lines:
        if prefix := pattern.match(line):
            found.setdefault(prefix.lastindex, []).append(line[prefix.end() :])
        else:
            rest.append(line)
    return [*map(_dedented, found.values()), rest]


def _learn(lines: list[str]) -> list[str]:
    prefixes = []
    for line in lines:
        if (
            'File "' in line
            or "─" in line
            or "❱" in line
            or "-> " in line
            or ": in " in line
            or "E   " in line
        ) and (anchor := _ANCHOR.search(line, 0, _LONGEST_PREFIX + 1000)):
            prefix = line[: anchor.start()].rstrip(" \t│")
            if prefix and len(prefix) < _LONGEST_PREFIX:
                prefixes.append(prefix)
    if not prefixes:
        return []
    marks = [
        line[: found.start()].rstrip()
        for line in lines
        if "+" in line and (found := _GROUP_MARK.search(line))
    ]
    seen: set[str] = set()
    known = _compiled("(?!)")
    for prefix in prefixes:
        if not known.fullmatch(prefix):
            if len(seen) == _MOST_STREAMS:
                break
            shape = _shape(prefix)
            known = _compiled(shape)
            seen.add(shape)
    group_shapes = {_shape(mark) for mark in marks[:_MOST_STREAMS]}
    shapes = {_without_margin(shape, group_shapes, seen) for shape in seen}
    return sorted(shape for shape in shapes if shape and _is_shared(shape, lines))


def _without_margin(shape: str, group_shapes: set[str], seen: set[str]) -> str:
    """The `|` of an exception group and loguru's `>` belong to the traceback, unlike Compose's `|`."""
    if (unmarked := shape.removesuffix(r"\s+>")) in seen:
        shape = unmarked
    inner = shape.removesuffix(r"\|").removesuffix(r"\s+")
    return inner if shape.endswith(r"\|") and inner in group_shapes else shape


def _is_shared(shape: str, lines: list[str]) -> bool:
    """A prefix is on every line of a traceback. What stands before frames alone is a sentence or a bullet."""
    matches = _compiled(shape).match
    if len(shape) > _LONGEST_BULLET:
        return any("File " not in line for line in filter(matches, lines))
    # Quotations and lists elsewhere in an issue start the same way.
    return any(matches(line) and matches(below) and _ANCHOR.search(line) for line, below in pairwise(lines))


def _shape(prefix: str) -> str:
    return "".join(
        _PATTERNS.get(token.lastgroup or "") or re.escape(token[0]) for token in _TOKEN.finditer(prefix)
    )


_compiled = lru_cache(maxsize=1024)(re.compile)


def _dedented(lines: list[str]) -> list[str]:
    margin = min((len(line) - len(text) for line in lines if (text := line.lstrip())), default=0)
    return [line[margin:] for line in lines]
