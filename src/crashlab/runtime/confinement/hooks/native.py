"""Hooks on loading native code, whose system calls no hook sees."""

from __future__ import annotations

import os

from ..bounds import Outside
from .guard import UNSEEN, Guard

# Packages whose native code computes, and leaves files and sockets to Python.
_HARMLESS_PACKAGES = frozenset(
    """PIL _brotli _cffi_backend _yaml aiohttp bcrypt charset_normalizer cryptography fastuuid frozenlist
    google greenlet httptools jiter markupsafe mmh3 msgpack msgspec multidict numpy orjson ormsgpack
    pandas propcache pydantic pydantic_core regex rpds sqlalchemy tiktoken tomli ujson uuid_utils
    websockets wrapt xxhash yaml yarl zstandard""".split()  # noqa: SIM905
)
# They open files by themselves, and raise no audit event.
_UNSEEN_STANDARD_MODULES = ("_dbm", "_gdbm")


def install(guard: Guard) -> None:
    guard.checks.update(
        {"import": _check_import, "ctypes.dlopen": _check_library, "syslog.syslog": _check_syslog}
    )


def _check_import(module: str, file: str | None, *_: object) -> None:
    # The event has a file only when native code is loaded.
    package = module.partition(".")[0]
    standard = file is None or os.path.basename(os.path.dirname(file)) == "lib-dynload"
    harmless = standard or package in _HARMLESS_PACKAGES or package.endswith("__mypyc")
    if not harmless or package in _UNSEEN_STANDARD_MODULES:
        raise Outside(f"load the native code of {package}, {UNSEEN}")


def _check_library(name: str | None) -> None:
    if name:  # Importing ctypes opens the interpreter itself.
        raise Outside(f"load {os.path.basename(os.fsdecode(name))}, {UNSEEN}")


def _check_syslog(*_: object) -> None:
    raise Outside("write to the system log")
