"""The versioned JSON event, which is all that the runtime shares with the rest of crashlab."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from typing import Any

from . import EVENT_VERSION
from .guards import Protection
from .log import Shield
from .stacks import Failure

Event = dict[str, Any]

# Readers refuse a longer one.
_LONGEST_LIST = 1000
# Some apps take a secret out of the environment once they have read it.
VARIABLES_AT_START = dict(os.environ)
STARTED = time.time()
_named: dict[str, str] = {}

witnesses: list[Callable[[Failure], Event]] = []
"""Each adds what it recorded about a failure to the event."""
observers: list[Callable[[BaseException, str, Event], None]] = []
"""Each sees a crash with its mechanism, and may add to its event before that is delivered."""
closers: list[Callable[[], None]] = []
"""Each is called as the process ends."""


def new_event(kind: str, **fields: Any) -> Event:
    # Readers tell a file of events by this first key.
    head = {"crashlab": "event", "version": EVENT_VERSION, "id": os.urandom(16).hex(), "time": time.time()}
    return {**head, "kind": kind, **deployment(), **fields}


def name_deployment(**names: object) -> None:
    """A library that calls init() after the app did, and names nothing, leaves the app's names in force."""
    _named.update({key: str(name) for key, name in names.items() if name})


def deployment() -> dict[str, str]:
    """The app's release and environment, as far as they are named."""
    variables = {key: os.environ.get(f"CRASHLAB_{key.upper()}") for key in ("release", "environment")}
    return {key: name for key, name in variables.items() if name} | _named


def crash_event(failure: Failure, mechanism: str, warnings: list[str]) -> Event:
    from .exceptions import describe
    from .redaction import remember

    remember(VARIABLES_AT_START)
    event = new_event("crash", mechanism=mechanism, exception=describe(failure.error), warnings=warnings)
    event.update(installation(), guards=Protection().acted)
    for witness in witnesses:
        with Shield(f"reading the recording of {witness.__module__}"):
            event.update(witness(failure))
    return event


def silent_event(fields: Event) -> Event:
    from .redaction import remember

    remember(VARIABLES_AT_START)
    return new_event("crash", **fields, **installation())


def installation() -> Event:
    """The releases in use, from the names of their metadata folders: far faster than importlib.metadata."""
    global _listed
    if _listed is None or _listed[0] != sys.path:
        packages: dict[str, str] = {}
        for folder in sys.path:
            try:
                names = os.listdir(folder or ".")
            except (OSError, TypeError, ValueError):
                continue
            for name in names:
                stem, suffix = os.path.splitext(name)
                if suffix in (".dist-info", ".egg-info") and "-" in stem:
                    package, version = stem.split("-")[:2]
                    packages.setdefault(package, version)
        _listed = list(sys.path), packages
    return {"python": "{}.{}.{}".format(*sys.version_info), "packages": _listed[1]}


_listed: tuple[list[str], dict[str, str]] | None = None


def encode(event: Event) -> bytes:
    """One line of JSON, without secrets. Its keys name nodes and packages, so they say nothing of secrets."""
    import json

    from .redaction import redact

    def clean_text(text: str) -> str:
        return redact(text.encode(errors="replace").decode())

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            return clean_text(value)
        if isinstance(value, dict):
            return {clean_text(str(key)): clean(item) for key, item in value.items() if item is not None}
        return [clean(item) for item in value[:_LONGEST_LIST]] if isinstance(value, list | tuple) else value

    return json.dumps(clean(event), separators=(",", ":"), default=lambda _: "?").encode() + b"\n"
