"""Running any command so that it reaches nothing that it did not start, and changes only its own folders.

    with Confinement([folder]) as confinement:
        subprocess.run(confinement.wrap(command))
        attempts = confinement.stopped()

On Linux the kernel shows each such system call to a warden. Elsewhere hooks in the interpreter stand
in, and stop whatever they cannot see into. Both guard against accidents: neither holds hostile code.

The other modules run without crashlab, and all but those in `kernel` on Python 3.8.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress

from .ledger import Ledger

__all__ = ["Confinement", "without_hook_frames"]

_FOLDER = os.path.dirname(os.path.abspath(__file__))
_HOOK_FRAME = re.compile(rf'^([ |]*)File "{re.escape(_FOLDER)}/.*\n(?:\1 .*\n)*', re.MULTILINE)


class Confinement:
    """The bounds of one run. `kernel=False` uses the hooks even where the kernel could do better."""

    def __init__(self, writable: Iterable[str | os.PathLike[str]], *, kernel: bool = True) -> None:
        descriptor, path = tempfile.mkstemp(prefix="crashlab-ledger-")
        os.close(descriptor)
        self._ledger = Ledger(os.path.realpath(path))
        self._means = "kernel" if kernel else "hooks"
        for folder in writable:
            self._ledger.add("writable", os.path.realpath(folder))

    def wrap(self, command: Sequence[str | os.PathLike[str]]) -> list[str]:
        """A command that does the same within the bounds. Death by a signal may become status 128 + N."""
        entry = os.path.join(_FOLDER, "entry", "sitecustomize.py")
        words = [os.fspath(word) for word in command]
        return [sys.executable, "-I", "-S", entry, self._means, self._ledger.path, *words]

    def stopped(self) -> tuple[str, ...]:
        """The distinct attempts so far, in order. Each completes "it tried to", as "delete /srv/a" does."""
        names = (os.fsencode(name).decode(errors="replace") for name in self._ledger.read("stopped"))
        return tuple(dict.fromkeys(names))

    def __enter__(self) -> Confinement:
        return self

    def __exit__(self, *_: object) -> None:
        # A name that the run gave up may be someone else's by now.
        for path in set(self._ledger.read("made")) - set(self._ledger.read("removed")):
            shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                os.unlink(path)
        os.unlink(self._ledger.path)


def without_hook_frames(output: str) -> str:
    """A run's output with its tracebacks as they would be without the hooks."""
    return _HOOK_FRAME.sub("", output)
