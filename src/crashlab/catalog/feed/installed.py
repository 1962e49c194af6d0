"""The last good feed, kept in one file that is replaced whole."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from crashlab.model import InputError
from crashlab.storage import write_atomically

from .bundle import FORMAT_VERSION, Bundle, Selection, decode, select

_FILE = "installed.json"


class Source(Struct, frozen=True):
    """Where a feed comes from, and the text of the root that it must be signed under."""

    url: str
    root: str


class _Installed(Struct, frozen=True):
    version: int
    source: Source
    bundle: Bundle


def installed_rules(folder: Path) -> Selection:
    """Never fails: with an unusable feed, crashes are still diagnosed, and the report says what is amiss."""
    try:
        installed = _read(folder)
        return select(installed.bundle) if installed else Selection()
    except InputError as error:
        return Selection(skipped=(f"The feed's rules were not used. {error}",))


def installed_source(folder: Path) -> Source | None:
    installed = _read(folder)
    return installed.source if installed else None


def install(folder: Path, source: Source, bundle: Bundle) -> None:
    # Only for the owner's eyes, since the URL may hold a password.
    write_atomically(folder / _FILE, msgspec.json.encode(_Installed(FORMAT_VERSION, source, bundle)), 0o600)


def uninstall(folder: Path) -> None:
    """Go back to the built-in rules. What is known against rollbacks stays."""
    (folder / _FILE).unlink(missing_ok=True)


def _read(folder: Path) -> _Installed | None:
    path = folder / _FILE
    # Also false where the data folder is not ours to look into.
    if not os.access(path, os.F_OK):
        return None
    try:
        return decode(path.read_bytes(), _Installed, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check CRASHLAB_DATA.") from error
