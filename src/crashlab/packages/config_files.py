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


def read_pyproject(folder: Path) -> dict[str, Any]:
    """A folder's pyproject.toml; empty if it has none."""
    file = folder / "pyproject.toml"
    return read_toml(file) if file.is_file() else {}


def table(document: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys; empty if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def tables(value: Any) -> list[dict[str, Any]]:
    """The tables in a setting that holds one or several."""
    return [item for item in as_list(value) if isinstance(item, dict)]
