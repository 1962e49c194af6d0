"""Reading a file in blocks: as one part, or if it is large, as one for each core."""

import os
import stat
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .decoding import BLOCK_BYTES, is_plain, text_blocks
from .scanning import parting

Progress = Callable[[int, int | None], None]

_LEAST_PART_BYTES = 2 << 20


def parts_of(file: BinaryIO, progress: Progress | None, cores: int) -> list[Iterator[bytes]]:
    """The text of each, in blocks. No passage lies in two, and only the first tells of its progress."""
    size = _size(file)
    cuts = _cuts(file, size, cores) if size and cores > 1 else []
    if not (size and cuts):
        return [text_blocks(_reported(iter(lambda: file.read(BLOCK_BYTES), b""), progress, size))]
    start = file.tell()
    first = text_blocks(_reported(_between(file, start, cuts[0]), progress, cuts[0] - start))
    return [first, *(_between(file, cut, end) for cut, end in zip(cuts, [*cuts[1:], size], strict=True))]


def _size(file: BinaryIO) -> int | None:
    try:
        status = os.fstat(file.fileno())
    except (OSError, AttributeError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _cuts(file: BinaryIO, size: int, cores: int) -> list[int]:
    start = file.tell()
    count = min(cores, (size - start) // _LEAST_PART_BYTES)
    if count < 2 or not is_plain(os.pread(file.fileno(), BLOCK_BYTES, start)):
        return []
    cuts = []
    for number in range(1, count):
        near = start + (size - start) * number // count
        if further := parting(os.pread(file.fileno(), BLOCK_BYTES, near)):
            cuts.append(near + further)
    return cuts


def _between(file: BinaryIO, position: int, end: int) -> Iterator[bytes]:
    """Forked processes share a file's position. A mapping would kill them if the log were truncated."""
    while block := os.pread(file.fileno(), min(BLOCK_BYTES, end - position), position):
        position += len(block)
        yield block


def _reported(blocks: Iterator[bytes], progress: Progress | None, total: int | None) -> Iterator[bytes]:
    done = 0
    for block in blocks:
        done += len(block)
        if progress:
            progress(done, total and max(total, done))
        yield block
