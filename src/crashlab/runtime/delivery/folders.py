"""The runtime's files under CRASHLAB_DATA. Only their owner can read them."""

from __future__ import annotations

import os
import time
from contextlib import suppress


def data_path(*names: str) -> str:
    shared = os.path.join(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "crashlab")
    return os.path.join(
        os.path.abspath(os.path.expanduser(os.environ.get("CRASHLAB_DATA") or shared)), *names
    )


def open_to_append(path: str) -> int:
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


class BoundedFolder:
    """Files in order of arrival, of which the oldest make room. Several processes may share one."""

    def __init__(self, path: str, suffix: str, *, most_files: int, most_bytes: int) -> None:
        self._path = path
        self._suffix = suffix
        self._most_files = most_files
        self._most_bytes = most_bytes

    def add(self, content: bytes) -> str:
        path = os.path.join(self._path, f"{time.time_ns()}-{os.urandom(4).hex()}{self._suffix}")
        draft = f"{path}.part"
        try:
            with open(open_to_append(draft), "wb") as file:
                file.write(content)
            os.replace(draft, path)
        finally:
            remove(draft)
        return path

    def paths(self) -> list[str]:
        """Oldest first. Files of another format are left to the release that wrote them."""
        try:
            names = os.listdir(self._path)
        except OSError:
            return []
        return [os.path.join(self._path, name) for name in sorted(names) if name.endswith(self._suffix)]

    def trim(self) -> int:
        """Remove what exceeds the limits, and return how many files that were."""
        size = removed = 0
        for count, path in enumerate(reversed(self.paths()), 1):
            with suppress(OSError):
                size += os.stat(path).st_size
            if count > self._most_files or size > self._most_bytes:
                remove(path)
                removed += 1
        return removed
