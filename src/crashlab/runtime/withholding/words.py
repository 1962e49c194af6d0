"""The words of a text, which stay the same however it is quoted, escaped, wrapped or punctuated."""

from __future__ import annotations

import base64
import html
import re
from contextlib import suppress

from .. import WITHHELD

# Scripts that are written without spaces. Each of their characters counts as a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# An escape gives way to its character and to this, so that all that follows keeps its position.
_PADDING = "\0"
_WORD = re.compile(rf"[{UNSPACED}]\0*|[^\W{UNSPACED}]+(?:\0+[^\W{UNSPACED}]*)*")
_ESCAPE = re.compile(
    r"\\{1,8}[nrtfv]|(?P<units>(?:\\{1,8}u[0-9a-fA-F]{4})+)|\\{1,8}U(?P<point>000[0-9a-fA-F]{5})"
    r"|(?P<bytes>(?:\\{1,8}x[0-9a-f]{2})+|(?:%[0-9A-F]{2}|%[0-9c-f][0-9a-f])+)|(?P<entity>&#?\w{2,8};)"
)
_PROSE = re.compile(rf"\w\S{{0,8}}\s+\S+\s+\S{{0,8}}\w|[{UNSPACED}]{{3}}")
_ENCODED = re.compile(r"[\w+/-]{16,}={0,2}", re.ASCII)


def is_prose(text: str) -> bool:
    return _PROSE.search(text) is not None


def without_encoded_prose(text: str) -> str:
    """Base64 and hex hide nothing from a reader, and no error's own words are written in them."""
    return _ENCODED.sub(lambda token: WITHHELD if _hides_prose(token[0]) else token[0], text)


def _hides_prose(token: str) -> bool:
    # It may have been cut at either end.
    for start in range(4):
        digits = token[start:].rstrip("=")
        for decode, unit in ((bytes.fromhex, 2), (base64.urlsafe_b64decode, 4)):
            with suppress(ValueError):
                meant = decode(digits[: len(digits) // unit * unit]).decode(errors="replace").strip("\ufffd")
                if "\ufffd" not in meant and "".join(meant.split()).isprintable() and is_prose(meant):
                    return True
    return False


def spans_of_words(text: str) -> list[tuple[str, int, int]]:
    """Each with its start and end."""
    words = _WORD.finditer(_ESCAPE.sub(_unescaped, text))
    return [(word[0].replace(_PADDING, "").casefold(), *word.span()) for word in words]


def phrase_of(text: str) -> str:
    """Its words, with one space between them."""
    return " ".join(_WORD.findall(_ESCAPE.sub(_unescaped, text))).replace(_PADDING, "").casefold()


def _unescaped(escape: re.Match[str]) -> str:
    digits = re.sub(r"[\\uUx%]", "", escape[0])
    if escape["units"]:
        meant = bytes.fromhex(digits).decode("utf-16-be", "replace")
    elif escape["point"]:
        meant = chr(int(digits, 16))
    elif escape["bytes"]:
        try:
            meant = bytes.fromhex(digits).decode()
        except UnicodeDecodeError:
            # ascii() writes the first 256 characters as one byte each.
            meant = bytes.fromhex(digits).decode("latin-1")
    elif escape["entity"]:
        meant = html.unescape(escape[0])
    else:
        meant = " "
    # Each character gets its share of the room, as it may be a word of its own.
    share = len(escape[0]) // len(meant)
    return "".join(each.ljust(share, _PADDING) for each in meant).ljust(len(escape[0]), _PADDING)
