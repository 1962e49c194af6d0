"""Reading the user's files."""

import io
import re
import tokenize
from pathlib import Path

from crashlab.model import InputError


def read_file(path: Path) -> bytes:
    """The content of a file that the user named."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.", "Give the path of a local file."
        ) from error


def source_text(content: bytes) -> str:
    """Source as text with plain line ends, whatever its encoding."""
    try:
        utf16 = content[:2] in (b"\xff\xfe", b"\xfe\xff")
        encoding = "utf-16" if utf16 else tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    except SyntaxError:
        encoding = "utf-8"
    return re.sub(r"\r\n?", "\n", content.decode(encoding, errors="replace"))
