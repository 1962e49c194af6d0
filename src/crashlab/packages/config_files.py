"""Reading a project's configuration files, however an editor or a shell saved them."""

import codecs
from pathlib import Path
from typing import Any

import tomli

from crashlab.model import InputError


def read_text(path: Path) -> str:
    """Decode a file. PowerShell writes `pip freeze > requirements.txt` as UTF-16."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.", "Give the path of a local file that you may read."
        ) from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Mend it, or generate it again.") from error
