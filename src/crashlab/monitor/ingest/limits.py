"""What a request may cost us. docs/monitor.md states the same numbers."""

import math
import re
import sys
import time
from itertools import accumulate

import brotli
from isal import isal_zlib
from starlette.exceptions import HTTPException
from starlette.requests import Request

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BODY_BYTES = 16 << 20
# What the specification recommends, and exporters fill: a batch of spans carries the prompts of them all.
OTLP_BODY_BYTES = 64 << 20
JSON_NESTING = 100
EVENTS_IN_REQUEST = 2048

_ESCAPED = re.compile(rb'\\[\\"]')
_NOT_STRUCTURE = bytes(byte for byte in range(256) if byte not in b'"[]{}')
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


class TooLarge(HTTPException):
    def __init__(self, limit: int) -> None:
        super().__init__(413, f"The body is larger than {limit >> 10:,} KiB.")


async def read_body(request: Request, limit: int = BODY_BYTES) -> bytes:
    """The body as sent. One that is too large is refused without being read to its end."""
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise TooLarge(limit)
    chunks, size, more = [], 0, True
    while more:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "The request ended early.")
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size > limit:
            raise TooLarge(limit)
        more = message.get("more_body", False)
    return b"".join(chunks)


def decompress(body: bytes, encoding: str, limit: int) -> bytes:
    """Undo a Content-Encoding, never producing much more than the limit."""
    if len(body) > limit:
        raise TooLarge(limit)
    encoding = encoding.strip().lower()
    try:
        if encoding in ("", "identity"):
            return body
        if encoding == "br":
            reader = brotli.Decompressor()
            data: bytes = reader.process(body, output_buffer_limit=limit + 1)
            whole = reader.is_finished()
        elif encoding in ("gzip", "x-gzip", "deflate", "zstd"):
            # zlib takes twice as long, which is as much as all the rest of reading an event.
            either_header = isal_zlib.MAX_WBITS | 32
            inflater = (
                zstd.ZstdDecompressor() if encoding == "zstd" else isal_zlib.decompressobj(either_header)
            )
            data = inflater.decompress(body, limit + 1)
            whole = inflater.eof and not inflater.unused_data
        else:
            raise HTTPException(415, "Content-Encoding must be gzip, deflate, br or zstd.")
    except (isal_zlib.error, brotli.error, zstd.ZstdError):  # type: ignore[misc]
        data, whole = b"", False
    if len(data) > limit:
        raise TooLarge(limit)
    if not whole:
        raise HTTPException(400, f"The body is not one whole {encoding} stream.")
    return data


def check_nesting(document: bytes) -> None:
    """Refuse JSON that nests too deeply, before a recursive parser meets it."""
    marks = _ESCAPED.sub(b"", document).translate(None, _NOT_STRUCTURE)
    # Two quotes in a row leave each bracket on the side of a string's edge that it was on.
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    if any(map(JSON_NESTING.__lt__, accumulate(map(_STEPS.__getitem__, brackets)))):
        raise HTTPException(400, f"The JSON nests more than {JSON_NESTING} levels deep.")


def check_count(events: int) -> None:
    if events > EVENTS_IN_REQUEST:
        raise HTTPException(413, f"A request may hold at most {EVENTS_IN_REQUEST} events.")


class RateLimit:
    """A token bucket for each project, which holds a minute's worth of events."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[int, tuple[float, float]] = {}

    def admit(self, project_id: int) -> None:
        """Charge a request as one event until it has been read, or refuse it."""
        if (lacking := 1 - self._level(project_id)) > 0:
            wait = str(math.ceil(lacking * 60 / self._per_minute))
            headers = {"Retry-After": wait, "X-Sentry-Rate-Limits": f"{wait}::project"}
            raise HTTPException(429, f"The project is over {self._per_minute} events a minute.", headers)
        self.charge(project_id, 1)

    def charge(self, project_id: int, events: int) -> None:
        """An admitted batch is taken whole, so the bucket can go into debt."""
        self._buckets[project_id] = (self._level(project_id) - events, time.monotonic())

    def _level(self, project_id: int) -> float:
        now = time.monotonic()
        level, then = self._buckets.get(project_id, (self._per_minute, now))
        return min(self._per_minute, level + (now - then) * self._per_minute / 60)
