"""The lab's own cache. The user's uv cache is never touched."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from crashlab.model import InputError

# Part of every path, so that releases of crashlab with another layout never read each other's entries.
_FORMAT = "lab-v1"
_UNUSED_SECONDS = 30 * 24 * 3600


def cache_folder(part: str) -> Path:
    """A folder of the cache, created if need be."""
    base = os.environ.get("CRASHLAB_CACHE") or Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "crashlab"
    )
    folder = Path(base, _FORMAT, part).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create the cache folder {folder}: {error.strerror}.",
            "Set CRASHLAB_CACHE to a folder that you can write to.",
        ) from error
    return folder


def digest(*parts: object) -> str:
    """A short name for whatever these values describe."""
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:20]


def drop_unused_environments() -> None:
    """Delete the environments that no experiment has used for a month."""
    for folder in cache_folder("environments").iterdir():
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                # Renamed first, so that a half-deleted environment is never taken for a whole one.
                shutil.rmtree(folder.rename(folder.with_suffix(".unused")))
