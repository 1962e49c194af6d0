"""With no server: each crash is kept as a file, and diagnosed on standard error if crashlab is installed."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress

from ..events import Event, encode
from ..log import warn_once
from ..stacks import is_users
from .faults import FaultFile
from .folders import BoundedFolder, data_path

_DEPENDENCIES = ("click", "msgspec", "re2")
_MOST_DIAGNOSES = 20
_DIAGNOSIS_SECONDS = 60


class Console:
    def __init__(self) -> None:
        self._folder = BoundedFolder(data_path("crashes"), ".jsonl", most_files=100, most_bytes=20_000_000)
        self._seen: set[str] = set()
        self._at_exit: list[Callable[[], object]] = []
        # Read now: Python deletes __main__.__file__ before the exit hooks run.
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        self._project = os.path.abspath(os.path.dirname(script) if script and is_users(script) else "")
        self._faults = FaultFile("local")
        for event in self._faults.collect():
            if path := self._keep(encode(event)):
                _say(f"an earlier process died of a hard crash. To see why: crashlab diagnose {path}")

    def deliver(self, event: Event) -> None:
        content = encode(event)
        path = self._keep(content)
        # A server that fails on every request should not start a process for each.
        identity = repr((event["exception"]["type"], event["exception"]["frames"]))
        fatal = event["mechanism"] == "uncaught"
        if not fatal and (identity in self._seen or len(self._seen) >= _MOST_DIAGNOSES):
            return
        self._seen.add(identity)
        if fatal:
            # Python has yet to print the traceback, and the diagnosis belongs under it.
            self._at_exit.append(lambda: _diagnose(content, path, self._project))
            return
        from threading import Thread

        worker = Thread(
            target=_diagnose, args=(content, path, self._project), name="crashlab-diagnosis", daemon=True
        )
        try:
            worker.start()
            self._at_exit.append(worker.join)
        except RuntimeError:  # The interpreter is shutting down.
            _diagnose(content, path, self._project)

    def close(self) -> None:
        self._faults.close()
        with suppress(KeyboardInterrupt):
            while self._at_exit:
                self._at_exit.pop(0)()

    def forked(self) -> None:
        self._at_exit.clear()

    def _keep(self, content: bytes) -> str | None:
        try:
            path = self._folder.add(content)
        except OSError as error:
            warn_once("crashes", f"cannot keep recordings ({error}). Set CRASHLAB_DATA to a writable folder.")
            return None
        self._folder.trim()
        return path


def _diagnose(content: bytes, path: str | None, project: str) -> None:
    """In another process, so that the app never imports crashlab's dependencies."""
    import subprocess
    from importlib.util import find_spec

    with suppress(OSError, ImportError, ValueError, subprocess.SubprocessError):
        if sys.executable and not getattr(sys, "frozen", False) and all(map(find_spec, _DEPENDENCIES)):
            result = subprocess.run(
                [sys.executable, "-m", "crashlab", "diagnose", "-", "--project", project],
                input=content,
                capture_output=True,
                env={**os.environ, "CRASHLAB_DISABLE": "1"},
                # `-m` puts the working folder on the path, where the app's modules could shadow ours.
                cwd=os.path.dirname(os.path.dirname(__file__)),
                timeout=_DIAGNOSIS_SECONDS,
            )
            if result.returncode == 0:
                _say(f"diagnosis\n\n{result.stdout.decode(errors='replace')}")
    if path is not None:
        _say(f"the recording is kept. To read it: crashlab diagnose {path}")


def _say(text: str) -> None:
    with suppress(OSError, ValueError, AttributeError):
        sys.stderr.write(f"crashlab: {text}\n")
        sys.stderr.flush()
