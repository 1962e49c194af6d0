"""A log repeats itself, so of passages that differ only in times and ids, only the first is parsed."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from .forking import shared_out
from .grouping import Groups
from .passage import sightings_in

Decode = Callable[[bytes], str]

_WAITING_BYTES = 4 << 20
_WAITING_PASSAGES = 2_500
_REMEMBERED_PASSAGES = 20_000
_REMEMBERED_LINES = 10_000
_USUAL_LINE = 300
# Ids and numbers, but not the digits of a name such as `step_12` or `'worker-1'`: those tell crashes apart.
_SERIAL = re.compile(
    rb"[\d_](?:(?<=\d)(?:[\da-f-]{7,}|(?<!\w\d)[\d:.,T]*(?![\d_']))"
    rb"|(?<=_)(?=[A-Za-z]{0,30}\d)[A-Za-z\d]{20,})"
)
_UUID = re.compile(rb"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b")


class Sifted:
    """The passages of one part of a log.

    The first different ones wait, since the other parts will have the same. The rest are parsed as they come,
    which keeps the memory bounded.
    """

    def __init__(self, passages: Iterable[bytes], decode: Decode) -> None:
        self.waiting: dict[bytes, bytes] = {}
        self.repeats: Counter[bytes] = Counter()
        self.rest = Groups("log")
        counters: dict[bytes, Callable[[int], None]] = {}
        lines = _WithoutSerials()
        room = _WAITING_BYTES
        for passage in passages:
            key = hashlib.sha256(b"\n".join(map(lines.__getitem__, passage.split(b"\n")))).digest()
            if key in self.waiting:
                self.repeats[key] += 1
            elif key in counters:
                counters[key](1)
            elif room > 0 and len(self.waiting) < _WAITING_PASSAGES:
                self.waiting[key] = passage
                room -= len(passage)
            else:
                if len(counters) == _REMEMBERED_PASSAGES:
                    counters.clear()
                counters[key] = self.rest.absorb(_parsed(decode, passage))


def grouped(parts: Sequence[Sifted], decode: Decode, cores: int) -> Groups:
    waiting: dict[bytes, bytes] = {}
    for part in parts:
        for key, passage in part.waiting.items():
            waiting.setdefault(key, passage)
    found = shared_out(partial(_parsed, decode), list(waiting.values()), cores)
    parsed = dict(zip(waiting, found, strict=True))
    groups = Groups("log")
    for part in parts:
        for key in part.waiting:
            repeat = groups.absorb(parsed[key])
            repeat(part.repeats[key])
        groups.absorb(part.rest)
    return groups


def _parsed(decode: Decode, passage: bytes) -> Groups:
    groups = Groups("log")
    groups.add_all(sightings_in(decode(passage)))
    return groups


class _WithoutSerials(dict[bytes, bytes]):
    """Any line, without its times and ids. Most lines of a traceback have been seen before."""

    def __missing__(self, line: bytes) -> bytes:
        bare = _SERIAL.sub(b"", _UUID.sub(b"", line) if line.count(b"-") >= 4 else line)
        if len(line) <= _USUAL_LINE:
            if len(self) == _REMEMBERED_LINES:
                self.clear()
            self[line] = bare
        return bare
