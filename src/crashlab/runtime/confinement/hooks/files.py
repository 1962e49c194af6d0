"""Hooks on the ways in which Python changes a file."""

from __future__ import annotations

import os
import sys

from ..bounds import CHANGES, WRITING, Files, Outside
from .guard import UNSEEN, Guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SQLITE_OK, _SQLITE_DENY, _SQLITE_ATTACH = 0, 1, 24


def install(guard: Guard) -> None:
    files = guard.files

    def on_open(path: Any, mode: str | None, flags: int) -> None:
        # Without a mode the event comes from os.open, which has been checked along with its folder.
        if mode is not None and not isinstance(path, int) and path != guard.ledger.path:
            on_os_open(path, flags)

    def on_os_open(path: Any, flags: int, mode: int = 0, dir_fd: int | None = None) -> None:
        if flags & WRITING:
            files.open(absolute(path, dir_fd), flags)

    def on_node(path: Any, *_: int, dir_fd: int | None = None, **__: int) -> None:
        files.create(absolute(path, dir_fd))

    def on_change(kind: str, *, has_folder: bool = False) -> Callable[..., None]:
        return lambda path, *rest: files.change(
            absolute(path, rest[-1] if has_folder else None), CHANGES[kind]
        )

    def on_pair(check: Callable[[str, str], None]) -> Callable[..., None]:
        return lambda old, new, old_folder, new_folder: check(
            absolute(old, old_folder), absolute(new, new_folder)
        )

    guard.checks.update(
        {
            "open": on_open,
            "os.mkdir": lambda path, _, folder: files.create(absolute(path, folder)),
            "os.symlink": lambda _, path, folder: files.create(absolute(path, folder)),
            "os.remove": lambda path, folder: files.delete(absolute(path, folder)),
            "os.rmdir": lambda path, folder: files.delete(absolute(path, folder)),
            "os.rename": on_pair(files.rename),
            "os.link": on_pair(files.link),
            "os.truncate": on_change("truncate"),
            "os.chmod": on_change("chmod", has_folder=True),
            "os.chown": on_change("chown", has_folder=True),
            "os.utime": on_change("utime", has_folder=True),
            "os.chflags": on_change("xattr"),
            "os.setxattr": on_change("xattr"),
            "os.removexattr": on_change("xattr"),
            "sqlite3.connect": lambda name: _check_database(files, name),
        }
    )
    # Audit events leave out these functions, or the folder that their path is relative to.
    for name, check in (("open", on_os_open), ("mkfifo", on_node), ("mknod", on_node)):
        original = getattr(os, name)
        checked = _Checked(guard, check, original)
        setattr(os, name, checked)
        if original in os.supports_dir_fd:
            os.supports_dir_fd.add(checked)
    _watch_attached_databases(guard)


def absolute(path: Any, folder: int | None = None) -> str:
    if isinstance(path, int):
        if sys.platform == "darwin":
            import fcntl

            return os.fsdecode(fcntl.fcntl(path, getattr(fcntl, "F_GETPATH", 50), bytes(1024)).rstrip(b"\0"))
        return f"/proc/self/fd/{path}"
    name: str = os.fsdecode(path)
    if os.path.isabs(name):
        return name
    return os.path.join(os.getcwd() if folder is None or folder < 0 else absolute(folder), name)


class _Checked:
    """Like a built-in function, it does not become a method when a class keeps it, as old pathlib's does."""

    def __init__(self, guard: Guard, check: Callable[..., None], function: Callable[..., Any]) -> None:
        self._guard = guard
        self._check = check
        self._function = function

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._guard.enforce(self._check, *arguments, **options)
        return self._function(*arguments, **options)


def _check_database(files: Files, name: Any) -> None:
    if name is None:
        raise Outside(f"attach a database that a parameter names, {UNSEEN}")
    path = os.fsdecode(name)
    if path.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        parts = urlsplit(path)
        if {"mode=ro", "mode=memory"} & set(parts.query.split("&")):
            return
        path = unquote(parts.path)
    if path not in ("", ":memory:"):
        files.open(absolute(path), os.O_RDWR | os.O_CREAT)


def _watch_attached_databases(guard: Guard) -> None:
    """ATTACH and VACUUM INTO open a file without Python."""
    try:
        module = __import__("_sqlite3")
    except ImportError:
        return
    plain = module.connect

    def authorize(action: int, name: str | None, *_: object) -> int:
        try:
            if action == _SQLITE_ATTACH:
                guard.enforce(_check_database, guard.files, name)
        except PermissionError:
            return _SQLITE_DENY
        return _SQLITE_OK

    def connect(*arguments: Any, **options: Any) -> Any:
        connection = plain(*arguments, **options)
        connection.set_authorizer(authorize)
        return connection

    vars(module)["connect"] = connect
