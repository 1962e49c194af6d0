"""Hard crashes. A dying process can only dump its stack to a file, so the next one to start reports it."""

from __future__ import annotations

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import suppress

from .. import EVENT_VERSION
from ..events import Event, deployment, installation, new_event
from .folders import data_path, open_to_append, remove

_SUFFIX = f".v{EVENT_VERSION}.fault"
_LONGEST_DUMP = 200_000


class FaultFile:
    """This process's file for faulthandler: one line of releases, then the dump if there is one."""

    _enabled_here = False

    def __init__(self, audience: str) -> None:
        self._folder = data_path("faults", audience)
        self._path = os.path.join(self._folder, os.urandom(8).hex() + _SUFFIX)
        self._owner: int | None = None
        # faulthandler has one target, and whoever chose it before us wants the dump there.
        if faulthandler.is_enabled() and not FaultFile._enabled_here:
            return
        with suppress(OSError):
            descriptor = open_to_append(self._path)
            _lock(descriptor)
            releases = installation()
            pins = (f"{name}=={version}" for name, version in releases["packages"].items())
            names = (f"@{key}=={name.encode(errors='replace').hex()}" for key, name in deployment().items())
            os.write(
                descriptor, " ".join([releases["python"], *pins, *names]).encode(errors="replace") + b"\n"
            )
            faulthandler.enable(descriptor)
            FaultFile._enabled_here, self._owner = True, os.getpid()

    def close(self) -> None:
        # A forked child shares the file, and may have left its dump there.
        with suppress(OSError):
            if self._owner == os.getpid() and not _read(self._path)[1]:
                remove(self._path)

    def collect(self) -> Iterator[Event]:
        """The crashes that other processes left behind. Each is forgotten once the caller has it."""
        try:
            paths = [os.path.join(self._folder, name) for name in os.listdir(self._folder)]
        except OSError:
            return
        for path in paths:
            with suppress(OSError):
                own = path == self._path
                if not path.endswith(_SUFFIX) or not (own or _abandoned(path)):
                    continue
                head, dump = _read(path)
                if dump:
                    yield _fault_event(path, head, dump)
                if not own:
                    remove(path)
                elif dump:
                    os.truncate(path, len(head))


def _fault_event(path: str, head: bytes, dump: bytes) -> Event:
    from hashlib import sha256

    python, *pins = head.decode(errors="replace").split() or [""]
    event = new_event("crash", mechanism="fault", dump=dump.decode(errors="replace"), python=python)
    # Two workers may find the same file; with the same id the server counts it once.
    identity = sha256(os.fsencode(path) + dump).hexdigest()[:32]
    packages = dict(pin.partition("==")[::2] for pin in pins)
    # The process that died may be of the release before this one.
    for key in ("release", "environment"):
        with suppress(ValueError):
            event[key] = bytes.fromhex(packages.pop(f"@{key}", "")).decode() or None
    return {**event, "id": identity, "time": os.stat(path).st_mtime, "packages": packages}


def _read(path: str) -> tuple[bytes, bytes]:
    with open(path, "rb") as file:
        return file.readline(), file.read(_LONGEST_DUMP).strip()


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _abandoned(path: str) -> bool:
    """Whether the file's process is gone. One that is still empty is about to be locked."""
    try:
        with open(path, "rb") as file:
            if not file.read(1):
                return False
            _lock(file.fileno())
        # Windows has no flock, but refuses to rename a file that is open.
        os.rename(path, path)
    except OSError:
        return False
    return True
