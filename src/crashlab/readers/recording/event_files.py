"""A file of events, one a line, among which faulthandler may have written a dump."""

import json
import re
from collections.abc import Iterator
from typing import BinaryIO

from crashlab.model import InputError
from crashlab.storage.text import decode

from .event import NEXT_STEP, parse
from .schema import Event

# An event starts a line, or is an item of an array. In a JSON string its quotes would be escaped.
_START = re.compile(r'(?:^[ \t]*|[\[,] ?)(?=\{\s*"crashlab"\s*:\s*"event")', re.MULTILINE)


def is_recording(head: bytes) -> bool:
    """Whether a file that starts with these bytes holds the runtime's events."""
    return _START.search(decode(head[:512])) is not None


def read_events(file: BinaryIO) -> Iterator[Event]:
    text = decode(file.read())
    decoder, start, whole = json.JSONDecoder(), Event(), 0
    pieces = [piece for piece in _START.split(text) if piece.strip()]
    for piece in pieces:
        try:
            document, end = decoder.raw_decode(piece)
        except (ValueError, RecursionError):
            # The program was killed in the middle of this line. A dump may still follow it.
            end = 0
        else:
            whole += 1
            event = parse(document)
            start = event if event.kind == "start" else start
            yield event
        if dump := re.search(r"(?:Fatal Python error|Windows fatal exception): .*", piece[end:], re.DOTALL):
            yield Event("crash", "fault", start.python, start.packages, dump=dump[0])
    if pieces and not whole:
        raise InputError("The recording is cut off or damaged.", NEXT_STEP)
