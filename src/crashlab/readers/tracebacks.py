"""Joining sections into trees: chains, exception groups, and what is printed around them."""

import re
from dataclasses import dataclass, field

from . import limits, syntax
from .assembly import follows_from
from .sections import Section, sections
from .tree import ExceptionTree

_SIZE = re.compile(r" \((\d{1,9}) sub-exceptions?\)$", re.MULTILINE)
# How many lines of other text may lie between two things that still belong together.
_NEAR = 4


@dataclass(eq=False)
class Printed:
    """One failure as it stands in the text, between two line numbers."""

    tree: ExceptionTree
    start: int
    end: int
    logged: bool = False
    """Whether it is part of a log record, and not of what a person wrote."""
    warnings: list[str] = field(default_factory=list)


@dataclass
class _OpenGroup:
    tree: ExceptionTree
    members: list[ExceptionTree]
    column: int
    size: int | None
    number: int = 1
    filled: bool = False
    """Whether the member that is being read has an exception yet."""


class _Joiner:
    def __init__(self) -> None:
        self.printed: list[Printed] = []
        self.texts: list[Section] = []
        self._groups: list[_OpenGroup] = []
        self._link: Section | None = None
        self._since_last = 0

    def add(self, section: Section) -> None:
        if section.kind == "text":
            self.texts.append(section)
            self._since_last += 1
            return
        if self._since_last > _NEAR:
            self._groups.clear()
            self._link = None
        if section.kind == "member":
            self._next_member(section)
        elif section.kind == "close":
            del self._groups[-1:]
        else:
            self._leave_groups(section)
            if section.tree:
                self._place(section.tree, section)
            elif self._since_last <= _NEAR:
                self._link = section
        if self.printed and (section.tree or self._since_last <= _NEAR):
            self.printed[-1].end, self._since_last = section.end, 0

    def _latest(self) -> ExceptionTree | None:
        if self._groups:
            return self._groups[-1].members[-1] if self._groups[-1].filled else None
        return self.printed[-1].tree if self.printed else None

    def _place(self, tree: ExceptionTree, section: Section) -> None:
        previous = self._latest() if self._link else None
        if self._link and self._link.kind == "cause":
            tree.cause = previous
        else:
            tree.context = previous
        self._link = None
        if self._groups:
            group = self._groups[-1]
            if previous:
                group.members.pop()
            group.members.append(tree)
            group.filled = True
        elif previous:
            self.printed[-1].tree = tree
        else:
            self.printed.append(Printed(tree, section.start, section.end))

    def _leave_groups(self, section: Section) -> None:
        """One closing line ends several nested groups, so the margin has to say how many."""
        margin = section.line.margin
        if margin is None or section.line.raw.lstrip()[0] != "|":
            # With its margins lost, a group still owes a member to the mark just above.
            if self._groups and self._groups[-1].filled:
                self._groups.clear()
            return
        while self._groups and margin < self._groups[-1].column:
            self._groups.pop()

    def _next_member(self, section: Section) -> None:
        self._link = None
        if section.line.text.startswith("+-+"):
            self._open_group(section)
            return
        if not self._groups and self._since_last:
            return
        while len(self._groups) > 1 and not self._continues(self._groups[-1], section):
            self._groups.pop()
        if not self._groups:
            self._open_cut_group(section)
        self._groups[-1].number += 1
        self._groups[-1].filled = False

    def _open_cut_group(self, section: Section) -> None:
        """The paste starts inside a group, so the exception just above is an earlier member."""
        above = self.printed.pop() if self.printed else None
        members = [above.tree] if above else []
        tree = ExceptionTree("ExceptionGroup", members=members)
        self.printed.append(Printed(tree, above.start if above else section.start, section.end))
        self._groups.append(_OpenGroup(tree, members, section.line.indent, None, (section.number or 2) - 1))

    def _open_group(self, section: Section) -> None:
        tree = self._latest()
        if tree is None or tree.members or self._since_last > _NEAR:
            return
        if len(self._groups) == limits.NESTING:
            raise limits.too_deep()
        size = _SIZE.search(tree.message)
        group = _OpenGroup(tree, [], section.line.indent, int(size[1]) if size else None)
        # Members sit two columns to the right, unless the indentation is lost.
        group.column += 2 * bool(group.column)
        tree.members = group.members
        self._groups.append(group)

    @staticmethod
    def _continues(group: _OpenGroup, section: Section) -> bool:
        if group.column:
            return section.line.indent >= group.column
        return group.number != group.size and section.number in (None, group.number + 1)


def read_tracebacks(lines: list[str]) -> tuple[list[Printed], list[Section]]:
    """The failures in CPython's layout, and the lines that are part of none."""
    joiner = _Joiner()
    for section in sections(lines):
        joiner.add(section)
    return _with_quoted(joiner.printed, lines), joiner.texts


def _with_quoted(printed: list[Printed], lines: list[str]) -> list[Printed]:
    """`raise Error(traceback.format_exc())` prints the real failure in the place of its message."""
    joined: list[Printed] = []
    for failure in reversed(printed):
        inner = joined[-1] if joined else None
        if inner and inner.start == failure.end and failure.tree.frames and not failure.tree.type:
            line = lines[inner.start].strip()
            error = syntax.error_of(line) if syntax.is_header(line) else None
            if error and syntax.names_an_error(error[0]) and not failure.tree.cause:
                failure.tree.type, failure.tree.cause, failure.end = error[0], inner.tree, inner.end
                joined.pop()
        joined.append(failure)
    return joined[::-1]


def worker_traceback(kind: str, message: str) -> ExceptionTree | None:
    """The error of a process pool's worker, which the parent gets as the text of a stand-in exception."""
    printed = read_tracebacks(message.split("\n"))[0] if kind.endswith("RemoteTraceback") else ()
    return printed[-1].tree if printed else None


def join_consequences(printed: list[Printed], lines: list[str]) -> list[Printed]:
    """Make one failure of a traceback and the cancellations or closed connections right under it."""
    joined: list[Printed] = []
    length = 0
    for failure in printed:
        above = joined[-1] if joined else None
        near = above and length < _NEAR and _lines_between(lines, above.end, failure.start) <= _NEAR
        if above and near and follows_from(failure.tree, above.tree):
            failure.tree.earlier, failure.start = above.tree, above.start
            joined[-1] = failure
            length += 1
        else:
            joined.append(failure)
            length = 0
    return joined


def attach_warnings(printed: list[Printed], texts: list[Section], lines: list[str]) -> None:
    """Give each failure the warnings that are printed right above or below it."""
    warnings = {
        text.start: found
        for text in texts
        if (found := syntax.warning_of(text.line.text) or syntax.logged_warning_of(text.line.text))
    }
    if not warnings:
        return
    for failure in printed:
        above = _warnings_along(range(failure.start - 1, -1, -1), warnings, lines)
        below = _warnings_along(range(failure.end, len(lines)), warnings, lines)
        failure.warnings = list(dict.fromkeys([*reversed(above), *below]))


def _warnings_along(positions: range, warnings: dict[int, str], lines: list[str]) -> list[str]:
    found: list[str] = []
    others = 0
    for position in positions[: 10 * _NEAR]:
        if position in warnings:
            others = 0
            if "Enable tracemalloc" not in warnings[position]:
                found.append(warnings[position])
        elif lines[position].strip() and (others := others + 1) > _NEAR:
            break
    return found


def _lines_between(lines: list[str], start: int, end: int) -> int:
    return sum(bool(line.strip()) for line in lines[start : min(end, start + 10 * _NEAR)])
