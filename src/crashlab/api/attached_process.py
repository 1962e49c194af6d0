"""Running a program as the shell would have: its streams, its signals and its exit status."""

import os
import select
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_TAIL_BYTES = 256_000
_POLL_SECONDS = 0.05
_FORWARDED = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_KEYBOARD = ("SIGINT", "SIGQUIT")


def run_attached(
    command: list[str], *, folder: Path | None = None, variables: Mapping[str, str] | None = None
) -> tuple[int, str]:
    """The program's return code, and the end of its standard error if that could be read unnoticed."""
    # A program behaves differently on a terminal, so there it gets the terminal itself.
    listen = sys.platform != "win32" and not os.isatty(2)
    # Streams that lead to one file share one pipe, which keeps their order.
    merged = listen and os.path.sameopenfile(1, 2)
    reading, writing = os.pipe() if listen else (None, None)
    try:
        process = subprocess.Popen(
            command,
            stdout=writing if merged else None,
            stderr=writing,
            close_fds=False,
            cwd=folder,
            env=variables,
        )
    finally:
        if writing is not None:
            os.close(writing)
    with _forwarding_signals(process):
        tail = b"" if reading is None else _relay(reading, process)
        return process.wait(), tail.decode(errors="replace")


def _relay(pipe: int, process: "subprocess.Popen[bytes]") -> bytes:
    tail, after_exit = bytearray(), 0
    # A daemon that the program left behind may hold the pipe open, and go on writing.
    with open(pipe, "rb", buffering=0) as source, suppress(BrokenPipeError):
        while after_exit < _TAIL_BYTES * 8:
            ended = process.poll() is not None
            if select.select([source], [], [], 0 if ended else _POLL_SECONDS)[0]:
                if not (chunk := source.read(65_536)):
                    break
                after_exit += len(chunk) * ended
                tail += chunk
                del tail[:-_TAIL_BYTES]
                while chunk:
                    select.select([], [2], [])
                    chunk = chunk[os.write(2, chunk) :]
            elif ended:
                break
    return bytes(tail)


@contextmanager
def _forwarding_signals(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    def forward(number: int, _: FrameType | None) -> None:
        # The terminal sends these to the program as well, and a second Ctrl-C cuts a clean shutdown short.
        if not (signal.Signals(number).name in _FROM_KEYBOARD and _in_foreground()):
            process.send_signal(number)

    in_main = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _FORWARDED if in_main and hasattr(signal, name)]
    previous = {n: signal.signal(n, forward) for n in numbers if signal.getsignal(n) is not signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
