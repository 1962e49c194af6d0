"""Confinement from inside the interpreter, where the kernel offers none.

Hooks see only what goes through Python. So a program that is not Python, and native code that is not known
to keep to itself, are stopped as if they had reached outside.

This loads before the program does, so it imports nothing that one of the program's modules could shadow.
"""

from __future__ import annotations

import os

from ..ledger import Ledger
from . import files, native, processes, sockets
from .guard import Guard
from .processes import run

__all__ = ["install", "run"]


def install() -> None:
    guard = Guard(Ledger(os.environ[processes.LEDGER_VARIABLE]))
    for part in (files, processes, sockets, native):
        part.install(guard)
    guard.start()
