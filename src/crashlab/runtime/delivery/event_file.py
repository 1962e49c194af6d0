"""The file through which a launched program reports to `crashlab run`."""

from __future__ import annotations

import faulthandler
import os
from contextlib import suppress

from ..events import Event, encode, installation, new_event
from ..guards import Protection
from .folders import open_to_append


class EventFile:
    """One event a line. faulthandler appends its dump as plain text."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._closed = False
        self.deliver(new_event("start", **installation()))
        if not faulthandler.is_enabled():
            faulthandler.enable(open_to_append(path))

    def deliver(self, event: Event) -> None:
        # Opened each time: a daemon closes descriptors that it does not know, and numbers are reused.
        with suppress(OSError), open(open_to_append(self._path), "wb", buffering=0) as file:
            file.write(encode(event))

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self.deliver(new_event("end", pid=os.getpid(), guards=Protection().acted))

    def forked(self) -> None:
        self._closed = False
