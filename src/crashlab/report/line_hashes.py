"""The fingerprints by which GitHub's code scanning follows an alert while the lines around it change."""

import struct
from collections import Counter
from collections.abc import Sequence

_WINDOW = 100
_BASE = 37
_END_OF_FILE = "\uffff"


def line_hash(lines: Sequence[str], number: int) -> str:
    """The `primaryLocationLineHash` of a line, counted from 1.

    It must equal what the upload-sarif action computes, or each result draws a warning: a polynomial hash of
    the 100 UTF-16 units from the line's start, blanks left out, and how often those have occurred so far.
    """
    packed = [line.replace(" ", "").replace("\t", "").encode("utf-16-le") for line in lines]
    newline = "\n".encode("utf-16-le")
    text = newline.join(packed) + _END_OF_FILE.encode("utf-16-le") + bytes(2 * _WINDOW)
    seen: Counter[bytes] = Counter()
    start, window = 0, b""
    for line in packed[:number]:
        window = text[start : start + 2 * _WINDOW]
        seen[window] += 1
        start += len(line) + len(newline)
    value = 0
    for (unit,) in struct.iter_unpack("<H", window):
        value = (value * _BASE + unit) % 2**64
    return f"{value:x}:{seen[window]}"
