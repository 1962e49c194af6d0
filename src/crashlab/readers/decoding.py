"""From a file in any usual encoding or compression to blocks of 8-bit text."""

import codecs
import zlib
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from crashlab.model import InputError
from crashlab.storage.text import decode, encoding_of, is_wide

# Small enough to stay in the processor's cache while each cue is searched for.
BLOCK_BYTES = 1 << 19
_SAMPLE_BYTES = 8192
_GZIP = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": ("a zip archive", "Unpack it and give the log that is inside."),
    b"BZh91AY": ("compressed with bzip2", "Pipe it in: bzcat FILE | crashlab diagnose -"),
    b"\xfd7zXZ": ("compressed with xz", "Pipe it in: xzcat FILE | crashlab diagnose -"),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Pipe it in: zstdcat FILE | crashlab diagnose -"),
    b"\x89PNG": ("an image", "Copy the traceback as text, and give that."),
    b"\xff\xd8\xff": ("an image", "Copy the traceback as text, and give that."),
    b"%PDF-": ("a PDF", "Copy the traceback as text, and give that."),
    b"SQLite format 3": (
        "a SQLite database",
        "For a checkpoint store, run: crashlab checkpoints verify FILE",
    ),
}
_CONTROLS = bytes([*range(8), *range(14, 27), *range(28, 32)])
_GIVE_TEXT = "Give a log, a traceback or the text of an issue."
# The lines of a drawn traceback come again and again.
_decode_line = lru_cache(maxsize=1024)(decode)


def text_blocks(raw_blocks: Iterator[bytes]) -> Iterator[bytes]:
    sample, blocks = _sampled(raw_blocks)
    if sample.startswith(_GZIP):
        sample, blocks = _sampled(_inflated(blocks))
    for signature, (kind, next_step) in _OTHER_FORMATS.items():
        if sample.startswith(signature):
            raise InputError(f"The input is {kind}, not text.", next_step)
    if encoding := _wide_encoding(sample):
        sample, blocks = _sampled(text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    _refuse_unless_text(sample)
    return blocks


def is_plain(start: bytes) -> bool:
    """Whether the blocks of a file that starts so are its bytes as they stand."""
    return not start.startswith(_GZIP) and not _wide_encoding(start[:_SAMPLE_BYTES])


def _wide_encoding(sample: bytes) -> str | None:
    # The end of a sample, or of a file that was cut short, may hold part of a character.
    encoding = encoding_of(sample[: len(sample) // 4 * 4])
    return encoding if is_wide(encoding) else None


def decode_lines(data: bytes) -> str:
    """Many programs write to one log, each in its own encoding, and one may be cut off within a character."""
    if data.isascii():
        return data.decode()
    return "\n".join(line.decode() if line.isascii() else _decode_line(line) for line in data.split(b"\n"))


def _sampled(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the blocks again. A pipe may deliver a byte at a time."""
    start = b""
    for block in blocks:
        start += block
        if len(start) >= _SAMPLE_BYTES:
            break
    return start[:_SAMPLE_BYTES], chain([start], blocks)


def _inflated(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Unlike the gzip module, this gives all that there is of a file that was cut short."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        for data in blocks:
            while data:
                if inflater.eof:
                    # Rotated logs get concatenated, and tapes padded.
                    if not _GZIP.startswith((data := data.lstrip(b"\0"))[:2]) or not data:
                        break
                    inflater = zlib.decompressobj(zlib.MAX_WBITS | 16)
                yield inflater.decompress(data, BLOCK_BYTES)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        yield inflater.flush()
    except zlib.error as error:
        raise InputError(
            f"The gzip data is damaged ({error}).",
            "Copy the file again, or pipe in what is left of it: zcat FILE | crashlab diagnose -",
        ) from error


def _refuse_unless_text(sample: bytes) -> None:
    if len(sample) < _SAMPLE_BYTES and not sample.removeprefix(codecs.BOM_UTF8).strip():
        raise InputError("The input is empty.", _GIVE_TEXT)
    # A log that was truncated while it was open starts with a hole of zeros, and Docker frames its lines.
    filled = sample.lstrip(b"\0") or sample
    controls = len(filled) - len(filled.translate(None, _CONTROLS))
    if controls > len(filled) / 20 and b"most recent call" not in sample:
        raise InputError("The input is binary, not text.", _GIVE_TEXT)
