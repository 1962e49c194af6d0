"""Child processes under a time limit and a budget."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from crashlab.model import InputError
from crashlab.packages.budget import Budget

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_KEPT_BYTES = 1 << 20
_FLOOD_BYTES = 1 << 28
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Exit:
    """How a process ended. `status` is None if it had to be stopped; the texts are the ends of its output."""

    status: int | None
    stdout: str
    stderr: str


def supervise(
    command: Sequence[str | Path], *, folder: Path, variables: Mapping[str, str], limit: float, budget: Budget
) -> Exit:
    """Run a command to its end or its time limit. Whatever it started is gone when this returns."""
    if os.name != "posix":
        raise InputError("Experiments need Linux or macOS.", "On Windows, run crashlab under WSL.")
    budget.check()
    deadline = time.monotonic() + limit
    # Files, not pipes: a grandchild that holds a pipe open would keep us waiting.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        with subprocess.Popen(
            [sys.executable, "-I", "-S", _SUPERVISOR, *command],
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
        ) as supervisor:
            # Popen.wait(timeout) polls, and would add up to 50 ms to each of hundreds of runs.
            waiter = threading.Thread(target=supervisor.wait, daemon=True)
            waiter.start()
            while waiter.is_alive() and time.monotonic() < deadline and not budget.spent:
                if _size(stdout) + _size(stderr) > _FLOOD_BYTES:
                    break
                waiter.join(_POLL_SECONDS)
            status = supervisor.returncode
        # Also if it has ended: Ctrl-C reaches a supervisor that has not yet left our process group.
        budget.check()
        return Exit(status, _tail(stdout), _tail(stderr))


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, _size(file) - _KEPT_BYTES))
    return file.read().decode(errors="replace")
