"""Undoing what HTTP did to a body. A body that was cut short gives as much as can be read."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from typing import Any

_MOST_BYTES = 64 * 2**20


def unframed(framed: bytes) -> list[bytes]:
    """The chunks of a body that was sent with `Transfer-Encoding: chunked`."""
    chunks, at = [], 0
    while (line_end := framed.find(b"\n", at)) > 0:
        try:
            size = int(framed[at:line_end].partition(b";")[0], 16)
        except ValueError:
            break
        if size <= 0:
            break
        chunks.append(framed[line_end + 1 : line_end + 1 + size])
        at = line_end + 1 + size + len(b"\r\n")
    return chunks


def decoded(pieces: list[bytes], content_encoding: str) -> list[bytes]:
    """Raises ValueError for bytes that are not in that encoding."""
    for coding in reversed(content_encoding.lower().replace(",", " ").split()):
        if coding == "identity" or not pieces:
            continue
        try:
            decompress = _decompressor(coding, pieces[0])
            pieces = [plain for piece in pieces if (plain := decompress(piece))]
        except Exception as error:
            raise ValueError(f"the body is not valid {coding}") from error
    return pieces


def _decompressor(coding: str, start: bytes) -> Callable[[bytes], bytes]:
    if coding in ("gzip", "x-gzip", "deflate"):
        # Some servers send deflate without the zlib header that it should have.
        bare = coding == "deflate" and start[0] & 0x0F != zlib.DEFLATED
        inflater = zlib.decompressobj(-zlib.MAX_WBITS if bare else zlib.MAX_WBITS | 32)
        return lambda piece: inflater.decompress(piece, _MOST_BYTES)
    # A client asks only for the codings whose library it has loaded.
    loaded = sys.modules.get
    if coding == "br" and (brotli := loaded("brotli") or loaded("brotlicffi")):
        return brotli.Decompressor().process  # type: ignore[no-any-return]
    if coding == "zstd" and (zstd := loaded("compression.zstd") or loaded("backports.zstd")):
        return _frame_by_frame(zstd.ZstdDecompressor)
    if coding == "zstd" and (zstandard := loaded("zstandard")):
        return _frame_by_frame(zstandard.ZstdDecompressor().decompressobj)
    raise LookupError(coding)


def _frame_by_frame(new: Callable[[], Any]) -> Callable[[bytes], bytes]:
    """A zstd body may have many frames, and a decompressor reads only one."""
    frame = new()

    def decompress(piece: bytes) -> bytes:
        nonlocal frame
        parts = []
        while piece:
            frame = new() if frame.eof else frame
            parts.append(frame.decompress(piece))
            piece = frame.unused_data
        return b"".join(parts)

    return decompress
