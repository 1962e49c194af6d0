"""A crash, whichever way it reached us."""

import ast
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .environment import Environment
from .fact import Fact
from .location import Location, Owner, owner_of
from .shapes import Shapes

Link = Literal["final", "cause", "context", "member", "earlier"]
Kind = Literal["crash", "stall", "loop", "tool-errors", "truncated", "wrong-state"]
"""How a run failed. All but the first raise nothing."""
CUT_OFF = "(the traceback is cut off before its error line)"
"""The message of an exception whose last frames and error line were not pasted."""


class Frame(Struct, frozen=True):
    """One call on a stack. `function` is the bare name, without its class; empty when not shown."""

    file: str
    line: int | None = None
    function: str = ""
    code: str = ""
    carets: tuple[int, int] | None = None
    """The start and end of the part of `code` that the traceback underlines."""

    @property
    def owner(self) -> Owner:
        # Methods that dataclasses and namedtuple generate have no file of their own.
        if self.file == "<string>" and self.function.startswith("__"):
            return Owner("stdlib", self.file, None)
        return owner_of(self.file)

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    def underlines(self, node: ast.expr | ast.stmt, line: int, source: str) -> bool:
        """Whether the carets mark a node of a file in which this frame's code stands on a line."""
        if self.carets is None or (indent := source.find(self.code)) < 0:
            return False
        start, end = (len(source[: indent + column].encode()) for column in self.carets)
        starts = node.col_offset == start if node.lineno == line else node.lineno < line
        return starts and (node.end_col_offset == end or node.end_lineno != line)


class Raised(Struct, frozen=True):
    """One exception of a crash. `type` is as printed, and empty when the text gave none."""

    type: str
    message: str = ""
    frames: tuple[Frame, ...] = ()
    """Outermost first."""
    notes: tuple[str, ...] = ()
    top_seen: bool = False
    """Whether the first frame is where the traceback began, and not where a paste was cut."""
    gapless: bool = False
    """Whether every frame between the first one and the raise is here."""
    link: Link = "final"
    """What this exception is to `parent`. `earlier` is one printed just above, as by a child process."""
    parent: int | None = None
    """The index in `Crash.exceptions` of the exception that this one led to, or of its group."""

    @property
    def name(self) -> str:
        """The type without its module."""
        return self.type.rpartition(".")[2]

    @property
    def headline(self) -> str:
        return ": ".join(part for part in (self.name, self.message.partition("\n")[0]) if part)


class GraphRun(Struct, frozen=True):
    """The shape of a LangGraph graph, and the last nodes that a run went through."""

    nodes: tuple[str, ...] = ()
    edges: tuple[tuple[str, str], ...] = ()
    conditional_edges: tuple[tuple[str, str], ...] = ()
    path: tuple[tuple[str, ...], ...] = ()
    """The nodes that ran in each of the last steps, oldest first."""
    failed: tuple[str, ...] = ()


class CapsulePlace(Struct, frozen=True):
    """A capsule never leaves the machine that made it: only this does."""

    path: str
    host: str = ""
    """Empty for a file that the reader named."""


class Crash(Struct, frozen=True):
    """One failure, or a group of equal ones. The first exception is the one that matters."""

    exceptions: tuple[Raised, ...]
    fingerprint: str = ""
    count: int = 1
    environment: Environment = Environment()
    warnings: tuple[str, ...] = ()
    """Warnings printed next to the traceback, each as `Category: message`."""
    facts: tuple[Fact, ...] = ()
    """What a recording or an experiment added."""
    graph: GraphRun | None = None
    kind: Kind = "crash"
    """A failure that raised nothing still has one `Raised`, which says what happened. Its note names the
    node or tool."""
    capsule: CapsulePlace | None = None
    shapes: Shapes | None = None
    inferred_packages: dict[str, tuple[str, ...]] = {}
    """For each package, the releases whose source fits its frames, oldest first. Set by a diagnosis."""
    imports: tuple[str, ...] = ()
    """The modules and names that code in the same paste imports, each in its dotted form."""

    @property
    def exception(self) -> Raised:
        return self.exceptions[0]

    def with_frames(self, changed: Mapping[Frame, Frame]) -> "Crash":
        """With each of these frames in the place of its key, in every exception."""
        exceptions = (
            replace(raised, frames=tuple(changed.get(frame, frame) for frame in raised.frames))
            for raised in self.exceptions
        )
        return replace(self, exceptions=tuple(exceptions))

    def lineage(self, index: int = 0) -> list[int]:
        """The index of an exception, followed by those of the exceptions that it surfaced through."""
        line = [index]
        while (raised := self.exceptions[line[-1]]).parent is not None and raised.link != "earlier":
            line.append(raised.parent)
        return line

    def stack(self, index: int = 0) -> tuple[Frame, ...]:
        """The whole call path to an exception, outermost first.

        A traceback starts at the frame that caught it; the callers above are in the exceptions that wrap it.
        """
        frames = self.exceptions[index].frames
        for wrapper in self.lineage(index)[1:]:
            frames = _callers(self.exceptions[wrapper].frames, frames) + frames
        return frames


def _callers(outer: tuple[Frame, ...], inner: tuple[Frame, ...]) -> tuple[Frame, ...]:
    if inner:
        for position in reversed(range(len(outer))):
            if (outer[position].file, outer[position].function) == (inner[0].file, inner[0].function):
                return outer[:position]
    return outer
