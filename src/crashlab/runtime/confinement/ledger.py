"""The file through which the processes of a confined run, and whoever started it, tell each other things."""

from __future__ import annotations

import os

_MOST_STOPS = 1000


class Ledger:
    """Entries of a kind and a text. Each is one append, so any number of processes can write at once."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._stops = 0

    def add(self, kind: str, text: str) -> None:
        if kind == "stopped":
            self._stops += 1
            if self._stops > _MOST_STOPS:  # A run that retries for ever must not fill the disk.
                return
        with open(self.path, "ab") as file:
            file.write(os.fsencode(f"{kind} {text}\0"))

    def read(self, kind: str) -> list[str]:
        with open(self.path, "rb") as file:
            entries = [entry.partition(" ") for entry in os.fsdecode(file.read()).split("\0")]
        return [text for found, _, text in entries if found == kind]
