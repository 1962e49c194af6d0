"""The releases whose source fits the frames of a traceback.

Fitting is not monotonic, so it cannot be bisected. But code drifts: where a frame's line lies too high in
one release and too low in another, a release between them is likely to have it in the right place.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from crashlab.model import Frame
from crashlab.packages.shelf import Timeline
from crashlab.packages.wheels import Wheel

_MOST_FILES = 8
_PROBES_PER_DOUBLING = 7
_TELLING_COUNT = 3
_SHORTEST_PREFIX = 8
_CANNOT_FAIL = re.compile(r"(try:|else:|finally:|pass)?\s*(#.*)?")


class _Offset(NamedTuple):
    """How many lines too low a frame's place is in a release."""

    lines: int
    is_exact: bool
    """If not, the frame's code is not there, and this is the distance to its function."""


_FIT = _Offset(0, True)


def telling_frames(frames: Sequence[Frame]) -> list[Frame]:
    """Those that can be looked up, in a bounded number of files. The first ones are preferred."""
    usable = [
        frame
        for frame in dict.fromkeys(frames)
        if frame.line and frame.owner.path.endswith(".py") and (frame.code or frame.function)
    ]
    paths = [*dict.fromkeys(frame.owner.path for frame in usable)][:_MOST_FILES]
    return [frame for frame in usable if frame.owner.path in paths]


class Fit(NamedTuple):
    runs: list[range]
    """The runs of releases that fit, oldest first. If a stated release fits, only its own run."""
    closest: int | None = None
    """Of those that were read, the one that has the first frame's line, and the others nearest in place."""


def fit_of(timeline: Timeline, frames: Sequence[Frame], stated: Sequence[int]) -> Fit:
    search = _Search(timeline, frames)
    if any(search.probe(position) for position in reversed(stated[-3:])):
        return Fit(search.runs)
    doublings = timeline.last.bit_length()
    for position in islice(search.guesses(), _PROBES_PER_DOUBLING * doublings + 3):
        if search.probe(position):
            break
    else:
        # Code that lasted for a single release leaves no trace around it, but that release was soon replaced.
        any(map(search.probe, timeline.withdrawn[: 2 * doublings]))
    # One or two lines can well be in the same place again, years apart. So can a module's imports.
    if search.runs and sum(frame.function != "<module>" for frame in frames) < _TELLING_COUNT:
        for position in islice(search.guesses(), 2 * doublings):
            search.probe(position)
    return Fit(sorted(search.runs, key=lambda run: run.start), search.closest())


def line_in(wheel: Wheel, frame: Frame) -> int | None:
    """Where a frame's line is in a release, which may have it higher or lower than the traceback does."""
    offset = _offset(wheel, frame)
    return (frame.line or 0) + offset.lines if offset and offset.is_exact else None


class _Search:
    def __init__(self, timeline: Timeline, frames: Sequence[Frame]) -> None:
        self.runs: list[range] = []
        self._timeline = timeline
        self._frames = frames
        self._seen: dict[int, list[_Offset | None]] = {}

    def probe(self, position: int) -> bool:
        """Whether a release fits. If it does, the run around it is noted."""
        if self._misfits(position):
            return False
        last = self._timeline.last
        before, after = (self._timeline.nearest(position, end, self._misfits) for end in (0, last))
        self.runs.append(range(0 if before is None else before + 1, last + 1 if after is None else after))
        return True

    def closest(self) -> int | None:
        def distance(position: int) -> tuple[int, int]:
            exact = [offset for offset in self._seen[position] if offset and offset.is_exact]
            return -len(exact), sum(abs(offset.lines) for offset in exact)

        holding = (position for position, (first, *_) in self._seen.items() if first and first.is_exact)
        return min(holding, key=distance, default=None)

    def guesses(self) -> Iterator[int]:
        """Releases that have not been read, the most promising first."""
        last = self._timeline.last
        yield from (position for position in (last, last // 2, 0) if position not in self._seen)
        while gaps := [
            (low, high)
            for low, high in pairwise(sorted(self._seen))
            if high - low > 1 and not any(low in run for run in self.runs)
        ]:
            low, high = max(gaps[::-1], key=self._promise_of)
            yield (low + high) // 2

    def _misfits(self, position: int) -> bool:
        self._seen[position] = [_offset(self._timeline.wheel(position), frame) for frame in self._frames]
        return any(offset != _FIT for offset in self._seen[position])

    def _promise_of(self, gap: tuple[int, int]) -> float:
        low, high = gap
        total = 0.0
        for frame, one, other in zip(self._frames, self._seen[low], self._seen[high], strict=True):
            # A file that is the same at both ends has hardly been different in between.
            ends = {self._timeline.wheel(end).text(frame.owner.path) for end in gap}
            is_settled = len(ends) == 1 and one != _FIT and ends != {None}
            total += _promise(one, other) * (0.25 if is_settled else 1)
        return total * float((high - low) ** 0.15)


def _promise(one: _Offset | None, other: _Offset | None) -> float:
    """How likely it is that a frame fits somewhere between two releases."""
    known = [offset for offset in (one, other) if offset]
    if not known:
        return 0.15
    weight = 1.0 if any(offset.is_exact for offset in known) else 0.6
    nearest = min(abs(offset.lines) for offset in known)
    if one is None or other is None:
        return weight * (0.4 + 3 / (10 + nearest))
    if one.lines * other.lines <= 0:
        return weight
    drift = abs(one.lines - other.lines) + 2
    return weight * 0.6 * drift / (drift + nearest)


def _offset(wheel: Wheel, frame: Frame) -> _Offset | None:
    text = wheel.text(frame.owner.path)
    return None if text is None else _offset_in(text, frame)


@lru_cache(maxsize=256)
def _offset_in(text: str, frame: Frame) -> _Offset | None:
    """By the text alone: parsing each release would take most of the time, and fail on newer syntax."""
    lines, wanted = text.split("\n"), frame.line or 0
    spans = _spans(text, frame.function) if frame.function.isidentifier() else [range(1, len(lines) + 1)]
    if not spans:
        return None
    if code := _squeezed(frame.code.partition("\n")[0]).rstrip(".…"):
        places = [n for span in spans for n in span if _is_same(_squeezed(lines[n - 1]), code)]
        if places:
            return _Offset(min((n - wanted for n in places), key=abs), True)
    elif any(wanted in span for span in spans) and not _CANNOT_FAIL.fullmatch(lines[wanted - 1].strip()):
        return _FIT
    distances = (min(max(wanted, span.start), span.stop - 1) - wanted for span in spans)
    return _Offset(min(distances, key=abs), False)


def _spans(text: str, name: str) -> list[range]:
    """The lines of each function or class of that name, its decorators included."""
    spans = []
    for found in re.finditer(rf"(?:def|class) +{name}\b", text):
        start = text.rfind("\n", 0, found.start()) + 1
        if indent := re.fullmatch(r"([ \t]*)(async +)?", text[start : found.start()]):
            following = re.compile(rf"\n[ \t]{{0,{len(indent[1])}}}(?:(?:async +)?def |class |@\w)")
            end = following.search(text, found.end())
            first = text.count("\n", 0, start) + 1
            last = first + text.count("\n", start, end.start() if end else len(text))
            is_decorated = text[text.rfind("\n", 0, max(start - 1, 0)) + 1 : start].lstrip().startswith("@")
            spans.append(range(first - is_decorated, last + 1))
    return spans


def _squeezed(code: str) -> str:
    return "".join(code.split())


def _is_same(line: str, code: str) -> bool:
    """A paste can cut a long line short, or join the lines of one statement."""
    shorter, longer = sorted((line.rstrip("."), code), key=len)
    return shorter == longer or (len(shorter) >= _SHORTEST_PREFIX and longer.startswith(shorter))
