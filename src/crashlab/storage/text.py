"""Bytes to text, for every file that a user, an editor or a shell wrote."""

import re
from importlib.util import decode_source
from pathlib import Path

# Given every code page to choose from, the library takes a short file with one accent for Baltic or Chinese.
_NARROW = ("utf_8", "cp1252", "latin_1")
_WIDE = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")
# To the library, code and colours are noise: a coloured line scores 1 to 2, UTF-16 read as bytes 4.
_MOST_NOISE = 3.0


def encoding_of(data: bytes) -> str:
    import charset_normalizer

    fitting = charset_normalizer.from_bytes(
        data, cp_isolation=[*_NARROW, *_WIDE], threshold=_MOST_NOISE, preemptive_behaviour=False
    )
    # Its ranking is by likeness to prose, which few of our files have. So the most usual that fits is taken.
    names = [match.encoding for match in fitting]
    return min(names, key=lambda name: (name != "utf_8", name in _WIDE), default="utf_8")


def is_wide(encoding: str) -> bool:
    """Whether ASCII takes more than a byte a character."""
    return encoding in _WIDE


def decode(data: bytes) -> str:
    """The text, without a byte order mark, and with its line ends as they are."""
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def read_text(path: Path) -> str:
    """The text of a file, with plain line ends."""
    return _with_plain_line_ends(decode(path.read_bytes()))


def source_text(data: bytes) -> str:
    """Python source as Python reads it, coding cookie included, with plain line ends."""
    try:
        text = decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        # Python would not run it, but it can still be checked and quoted.
        text = decode(data)
    return _with_plain_line_ends(text)


def _with_plain_line_ends(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)
