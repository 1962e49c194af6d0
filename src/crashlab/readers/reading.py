"""Reading a paste or a log of any size into groups of crashes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple

from crashlab.model import Crash, Environment

from . import limits
from .decoding import BLOCK_BYTES, decode_lines
from .forking import at_once
from .grouping import Groups
from .markup import plain_lines
from .parts import Progress, parts_of
from .passage import sightings_in
from .pasted_code import with_imports
from .repeats import Decode, Sifted, grouped
from .scanning import WholeLines, passages
from .stated_versions import stated_in

# Up to this size every line is parsed. Of a longer log, this much at each end is searched for versions.
_PASTE_BYTES = 256 << 10
# Someone who pastes no more lines than this means them to be read as an error.
_FEW_LINES = 2


class _Scanned(NamedTuple):
    sifted: Sifted
    end: bytes
    cut_a_line: bool


def read_text(text: str) -> list[Crash]:
    """The groups of crashes in a text: those with a traceback first, then the most frequent."""
    data = text.encode(errors="replace")
    blocks = (data[start : start + BLOCK_BYTES] for start in range(0, len(data), BLOCK_BYTES))
    return _read([blocks], lambda part: part.decode(errors="replace"), cores=1)


def read_stream(file: BinaryIO, progress: Progress | None = None, *, cores: int = 1) -> list[Crash]:
    """As `read_text`, for a file or a pipe. `progress` gets the work done and its total, if known.

    With more than one of `cores`, the process may fork.
    """
    return _read(parts_of(file, progress, cores), decode_lines, cores)


def read_versions(text: str) -> Environment:
    """The versions that a text states, whether or not it holds a crash."""
    observed, inferred = stated_in(plain_lines(text[:_PASTE_BYTES]))
    return observed.completed_by(inferred)


def _read(parts: Sequence[Iterable[bytes]], decode: Decode, cores: int) -> list[Crash]:
    first, *others = map(WholeLines, parts)
    start = first.peek(_PASTE_BYTES + 1)
    if len(start) <= _PASTE_BYTES and not others:
        text, cut_a_line = decode(start), False
        filled = sum(bool(line.strip()) for line in text.split("\n"))
        groups = Groups("line" if filled <= _FEW_LINES else "paste")
        groups.add_all(sightings_in(text))
    else:
        scanned = at_once([partial(_scan, lines, decode) for lines in (first, *others)])
        groups = grouped([part.sifted for part in scanned], decode, cores)
        head, tail = start[:_PASTE_BYTES], scanned[-1].end
        text = decode(head.rpartition(b"\n")[0] + b"\n" + tail.partition(b"\n")[2])
        cut_a_line = any(part.cut_a_line for part in scanned)
    if groups:
        plain = plain_lines(text)
        crashes = groups.crashes(*stated_in(plain))
        return with_imports(crashes, plain) if len(start) <= _PASTE_BYTES else crashes
    if cut_a_line:
        raise limits.line_too_long()
    return []


def _scan(lines: WholeLines, decode: Decode) -> _Scanned:
    last: deque[bytes] = deque(maxlen=2)

    def blocks() -> Iterator[bytes]:
        for block in lines:
            last.append(block)
            yield block

    sifted = Sifted(passages(blocks()), decode)
    return _Scanned(sifted, b"".join(last)[-_PASTE_BYTES:], lines.cut_a_line)
