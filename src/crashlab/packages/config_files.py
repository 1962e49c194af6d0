"""Reading a project's configuration files, however an editor or a shell saved them."""

from pathlib import Path
from typing import Any

import tomli

from crashlab.model import InputError
from crashlab.storage import text


def read_text(path: Path) -> str:
    """Decode a file. PowerShell writes `pip freeze > requirements.txt` as UTF-16."""
    try:
        return text.read_text(path)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}.", "Give the path of a local file that you may read."
        ) from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Mend it, or generate it again.") from error
