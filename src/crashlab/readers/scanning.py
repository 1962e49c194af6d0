"""Finding the few passages of a large log that are worth parsing, without looking at each of its lines."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from crashlab.model import InputError

from . import limits, syntax

# RE2 skips to a pattern's first byte at the speed of memchr, so each of these starts with one rare byte.
# A match costs as much as skipping some fifty kilobytes, so each takes in as many lines as it can.
_TRACEBACK_CUES = (
    rb"F(?:ile (?:\\*\"|&quot;|\x1b|\\u001b|\[?[/~]|[A-Za-z]:\\)[^\n]*(?:line |:)\d|atal Python error)"
    rb"[^\n]*(?:\n  [^\n]*)*",
    rb"\(most recent call ",
    rb"\xe2\x94\x82[^\n]*(?:\n\xe2\x94\x82[^\n]*)*",
    rb"\\u2502[^\n]*",
)
_IPYTHON_ARROW_TIP = rb"> +\d+(?: [^\n]*[(=]|\x1b)"
_AFTER_PYTESTS_E = rb"   +(?:assert |[\w.]+(?:: |\r?\n))"
_PYTEST_CUE = re.compile(b"E" + _AFTER_PYTESTS_E)
# A capital E is not so rare, so the two kinds of cue that start with it share a pass.
_ERROR_OR_PYTEST_CUE = rb"E(?:(?:rror|xception|xceeded|xtraData)[^\n]*|" + _AFTER_PYTESTS_E + b")"
_ERRORS_MODULE = rb"xceptions\.[A-Z]"
_FRAME_BY_HAND = re.compile(rb"\.py:\d+(?::? in |`? ?(?:->|=>|\xe2\x86\x92))")
_LEVEL = re.compile(rb"(INFO|WARN|DEBUG|\"(?:info|warn|debug))|ERROR|CRITICAL|FATAL|\"(?:error|critical)")
_RECORD = re.compile(
    rb"\[?\d\d+[-/:.]|\{\"|\[?(?:INFO|DEBUG|WARN|ERROR)|[A-Z][a-z]{2} [ \d]\d |[\w.-]{1,60} +\| |time="
)
_REMARKABLE = re.compile(rb"Error|Exception|Warning: |" + syntax.GAVE_UP.encode())
_HEADER = b"Traceback (most recent call last)"
_LEADS_ON = re.compile(
    rb"(?:exception(?: occurred)?:|-{8}|\xe2\x95\xae|\"\"\")(?:\\n\"[^\n]*)?\s*$", re.MULTILINE
)
_CONTINUES = re.compile(rb"(?:\n(?:[ \t]|For |During task|[\w.]+\r?\n )[^\n]*){0,20}")

# Cues closer than this are of one passage: source listings, long messages and other writers come between.
_REACH = 6 << 10
_NEAR = 600
_RECORDS_BEFORE = 8
_RECORDS_AFTER = 48
_LINES_AROUND = 60
_RECORDS_AROUND = 3
_USUAL_PASSAGE = 256 << 10


class WholeLines:
    """Blocks that end where a line does, with over-long lines cut to the limit."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._start = b""
        self._rest = self._whole(blocks)
        self.cut_a_line = False

    def __iter__(self) -> Iterator[bytes]:
        return chain([self._start], self._rest)

    def peek(self, size: int) -> bytes:
        """At least so much of the start, if there is that much."""
        while len(self._start) < size and (block := next(self._rest, None)):
            self._start += block
        return self._start

    def _whole(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        rest = b""
        for block in blocks:
            if b"\n" not in block:
                block = block.replace(b"\r", b"\n")
            first = block.find(b"\n")
            rest += block if first < 0 else block[:first]
            if len(rest) > limits.LINE_BYTES:
                if b"most recent call" in rest[limits.LINE_BYTES :]:
                    raise limits.line_too_long()
                rest, self.cut_a_line = rest[: limits.LINE_BYTES], True
            if first >= 0:
                last = block.rfind(b"\n") + 1
                yield b"".join((rest, memoryview(block)[first:last]))
                rest = block[last:]
        if rest:
            yield rest + b"\n"


def passages(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The tracebacks with the lines around them, and the error lines that stand alone."""
    # Until glibc has freed one large allocation, it gives the memory of each block back to the kernel and
    # faults it in again, which adds a third to the time.
    bytes(8 << 20)
    held = b""
    for block in blocks:
        data = held + block
        # What the next block could still add to is held back.
        found, done = _passages(data, settled=_line_start(data, max(len(data) - 2 * _REACH, 0)))
        yield from found
        held = data[done:]
    yield from _passages(held, settled=len(held))[0]


def parting(window: bytes) -> int | None:
    """Where in a stretch from the middle of a log it can be cut in two, and each part be scanned alone."""
    data = window[: window.rfind(b"\n") + 1]
    _, done = _passages(data, settled=_line_start(data, max(len(data) - 2 * _REACH, 0)))
    # Any nearer to its start, a passage may have begun above the window.
    return done if done > 2 * _REACH else None


def _passages(data: bytes, settled: int) -> tuple[list[bytes], int]:
    """The passages that end before `settled`, and how far the data is dealt with."""
    cues = _matches(data, *_TRACEBACK_CUES)
    errors = []
    for at, end in _matches(data, _ERROR_OR_PYTEST_CUE, _ERRORS_MODULE):
        if _PYTEST_CUE.search(data, at, end):
            cues.append((at, end))
        elif not _is_only_warned_of(data, at):
            errors.append(at)
    errors.sort()
    cues += [cue for cue in _matches(data, _IPYTHON_ARROW_TIP) if data.endswith(b"--", 0, cue[0])]
    cues += [(at, at + 1) for at in errors if _frames_by_hand_near(data, at)]
    found: list[bytes] = []
    done = 0
    for start, end in [*_spans(data, sorted(cues)), (len(data), len(data))]:
        for error in errors[bisect_left(errors, done) : bisect_left(errors, min(start, settled))]:
            if error >= done:
                more = _CONTINUES.match(data, data.index(b"\n", error))
                done = more.end() + 1 if more else error
                found.append(data[_line_start(data, error) : done])
        start = max(start, done)
        while end - start > _USUAL_PASSAGE and (cut := _cut(data, start, min(end, settled))):
            found.append(data[start:cut])
            start = done = cut
        if end > settled or start == len(data):
            break
        found.append(data[start:end])
        done = end
    return found, max(done, min(start, settled))


def _is_only_warned_of(data: bytes, position: int) -> bool:
    start = _line_start(data, position)
    level = _LEVEL.search(data, start, min(position, start + _NEAR))
    return bool(level and level[1])


def _frames_by_hand_near(data: bytes, position: int) -> bool:
    return bool(_FRAME_BY_HAND.search(data, max(position - _NEAR, 0), position + _NEAR))


def _spans(data: bytes, cues: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    index = 0
    while index < len(cues):
        first = last = cues[index][0]
        while index < len(cues) and cues[index][0] < last + _REACH:
            last = max(last, cues[index][1] - 1)
            index += 1
        yield _start_of_passage(data, first), _end_of_passage(data, last)


def _start_of_passage(data: bytes, cue: int) -> int:
    start = position = _line_start(data, cue)
    bare = _is_bare(data, cue)
    records = _RECORDS_AROUND if bare else _RECORDS_BEFORE
    for _ in range(_LINES_AROUND):
        end, position = position, _line_start(data, max(position - 1, 0))
        is_record = bool(_RECORD.match(data, position))
        if not (bare and is_record) or _REMARKABLE.search(data, position, end):
            start = position
        if not position or not (records := records - is_record):
            break
    return start


def _end_of_passage(data: bytes, cue: int) -> int:
    end = position = data.index(b"\n", cue) + 1
    bare = _is_bare(data, cue)
    records = _RECORDS_AROUND if bare else _RECORDS_AFTER
    for _ in range(_LINES_AROUND):
        start, position = position, data.find(b"\n", position) + 1 or len(data)
        is_record = bool(_RECORD.match(data, start))
        if not (bare and is_record) or _REMARKABLE.search(data, start, position):
            end = position
        if not (records := records - is_record):
            break
    return end


def _is_bare(data: bytes, cue: int) -> bool:
    """Whether a traceback has no log prefix, so that it stops where the log's records go on."""
    return not _RECORD.match(data, _line_start(data, cue))


def _cut(data: bytes, start: int, end: int) -> int | None:
    """Where a long run of tracebacks can be parted: at a header to which no chain or group leads."""
    position = start + _USUAL_PASSAGE // 2
    limit = min(end, start + limits.TRACEBACK_BYTES)
    while (position := data.find(_HEADER, position + 1, limit)) >= 0:
        cut = before = _line_start(data, position)
        for _ in range(3):
            before = _line_start(data, max(before - 1, 0))
        if cut > start and not _LEADS_ON.search(data, max(before, cut - 1000), cut):
            return cut
    if limit == end:
        return None
    if data.count(b", line ", start, limit) > limits.FRAMES // 4:
        raise InputError(
            f"A traceback in the input is longer than {limits.TRACEBACK_BYTES >> 20} MiB.", limits.SHORTEN
        )
    return _line_start(data, limit)


def _line_start(data: bytes, position: int) -> int:
    return data.rfind(b"\n", 0, position) + 1


def _matches(data: bytes, *cues: bytes) -> list[tuple[int, int]]:
    return [found.span() for cue in cues for found in _compiled(cue).finditer(data)]


@cache
def _compiled(cue: bytes) -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(cue, options)
