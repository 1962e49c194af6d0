"""Recording any command, with each Python that it starts.

with Capturing() as capturing:
    status = subprocess.call(command, cwd=folder, env=capturing.variables(os.environ))
    capsule = capturing.capsule(status, ["main.py"], folder)
"""

import json
import os
import secrets
import signal
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from crashlab.readers.capsules import Capsule, open_capsule, parse_capsule
from crashlab.runtime.capsules import launch_variables
from crashlab.runtime.capsules.assembly import assemble

_STOPPED_ON_PURPOSE = {status for stop in (signal.SIGINT, signal.SIGTERM) for status in (-stop, 128 + stop)}


class Capturing:
    """A service that goes on after a failed request writes that request's capsule to `file` at once."""

    def __init__(self, file: Path | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="crashlab-capture-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name)
        """The command must be able to write here."""
        self.events = self.folder / "events.jsonl"
        self.events.touch()
        self._file = file.absolute() if file else self.folder / "unit.capsule"
        self._variables: dict[str, str] = {}
        (self.folder / "orders.json").write_text(json.dumps({"file": str(self._file)}), encoding="utf-8")

    def __enter__(self) -> "Capturing":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        """The command's environment. Sets get an order that is as arbitrary as ever, but can be had again."""
        self._variables = dict(given)
        if not given.get("PYTHONHASHSEED", "").isdigit():
            self._variables["PYTHONHASHSEED"] = str(1 + secrets.randbelow(2**32 - 1))
        return launch_variables(str(self.folder), self._variables)

    def capsule(self, status: int, arguments: Sequence[str], folder: Path) -> Capsule | None:
        """None unless the run failed. `arguments` are `SCRIPT ARGS...` or `-m MODULE ARGS...`."""
        events = _lines(self.events)
        if not events:  # The recorder never started, as on an old Python.
            return None
        crashes = [event for event in events if event.get("kind") == "crash" and "silent" not in event]
        if status == 0 or status in _STOPPED_ON_PURPOSE:
            if (self.folder / "unit-written").exists():
                return open_capsule(self._file)
            if not crashes:
                return None
        lines = (line for journal in self.folder.glob("*.journal") for line in _lines(journal))
        by_key = {key: (kind, document) for key, kind, document in lines}
        entries = [by_key[key] for key in sorted(by_key)]
        last_reported = [("event", event) for event in crashes[-1:]]
        if arguments[0] != "-m":
            arguments = [os.path.normpath(folder / arguments[0]), *arguments[1:]]
        start = {"kind": "program", "folder": str(folder), "arguments": list(arguments)}
        return parse_capsule(assemble(start, self._variables, [*last_reported, *entries]))


def _lines(file: Path) -> list[Any]:
    """A process that is killed may leave half a line, and faulthandler a dump."""
    found = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):
            found.append(json.loads(line))
    return found
