"""What a confined run may do, whether the kernel or the hooks ask.

A call that is bound to fail, or to change nothing, is let through: its error may be the crash under study.
"""

from __future__ import annotations

import os

from .ledger import Ledger

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
"""The flags of `open` that can change a file."""
CHANGES = {
    "truncate": "truncate",
    "chmod": "change the mode of",
    "chown": "change the owner of",
    "utime": "change the times of",
    "xattr": "change the attributes of",
}
"""What to call each way of altering a file that is there, by the stem of its system calls' names."""

_DEVICES = ("null", "zero", "full", "random", "urandom", "stdout", "stderr", "tty", "ptmx", "kfd")
_DEVICE_FAMILIES = ("/dev/pts/", "/dev/nvidia", "/dev/dri/")
# Semaphores live in /dev/shm, and a child that gets a bare environment, as an MCP server does, has no TMPDIR.
_SHARED_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


class Outside(Exception):
    """An attempt to reach outside. Its text completes "it tried to"."""


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Files:
    """Each method takes absolute paths, and raises `Outside` if the run may not do that to them."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._writable = [*ledger.read("writable"), *(f"/dev/{name}" for name in _DEVICES)]
        self._temporary = [os.path.realpath(folder) for folder in _SHARED_TEMPORARY]

    def open(self, path: str, flags: int) -> None:
        if flags & os.O_CREAT and flags & os.O_EXCL:
            self.create(path)
        elif real := self._foreign(path, follow=True):
            if os.path.exists(real):
                changes = (
                    flags & WRITING & ~os.O_CREAT and not os.path.isdir(real) and os.access(real, os.W_OK)
                )
            else:
                changes = flags & os.O_CREAT and _in_writable_folder(real)
            if changes:
                raise Outside(f"write to {real}")

    def create(self, path: str) -> None:
        """Make a file, folder, link or socket, in a way that fails if the name is taken."""
        real = self._foreign(path, follow=False)
        if real and not os.path.lexists(real) and _in_writable_folder(real):
            if os.path.dirname(real) not in self._temporary:
                raise Outside(f"create {real}")
            self._ledger.add("made", real)

    def delete(self, path: str, verb: str = "delete") -> None:
        real = self._foreign(path, follow=False)
        if real and os.path.lexists(real) and _in_writable_folder(real):
            raise Outside(f"{verb} {real}")
        if not real and os.path.dirname(own := _resolved(path, follow=False)) in self._temporary:
            self._ledger.add("removed", own)

    def rename(self, old: str, new: str) -> None:
        if os.path.lexists(old):
            real = self._foreign(new, follow=False)
            if real and _in_writable_folder(real):
                raise Outside(f"move a file to {real}")
            self.delete(old, "move")

    def link(self, old: str, new: str) -> None:
        # A write to the new name would change the old file.
        self.change(old, "make a hard link to")
        self.create(new)

    def change(self, path: str, verb: str, *, follow: bool = True) -> None:
        """Alter the size, mode, owner, times or attributes of a file, or talk to a Unix socket."""
        real = self._foreign(path, follow=follow)
        if real and os.path.lexists(real):
            raise Outside(f"{verb} {real}")

    def _foreign(self, path: str, *, follow: bool) -> str | None:
        """Where the path leads, unless that is the run's own."""
        # Before links are followed: environments share their bytecode through links of this name.
        if "__pycache__" in os.path.normpath(path).split("/")[-2:]:
            return None
        if follow and path in ("/dev/stdout", "/dev/stderr"):
            return None
        real = _resolved(path, follow=follow)
        if _within(real, self._writable) or real.startswith(_DEVICE_FAMILIES):
            return None
        # A process's own settings, such as a thread's name; and open files that no longer have a name.
        if (real.startswith("/proc/") and real[6:7].isdigit()) or real.endswith(" (deleted)"):
            return None
        return None if _within(real, self._ledger.read("made")) else real


def _resolved(path: str, *, follow: bool) -> str:
    if follow:
        return os.path.realpath(path)
    folder, name = os.path.split(path.rstrip("/") or "/")
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def _within(path: str, roots: list[str]) -> bool:
    return any(path == root or path.startswith(root + "/") for root in roots)


def _in_writable_folder(path: str) -> bool:
    return os.access(os.path.dirname(path), os.W_OK)
