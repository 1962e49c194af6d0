"""Reading the user's files."""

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
