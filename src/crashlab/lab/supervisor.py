"""Run a command, and leave none of its processes behind. A program of its own: `supervisor.py COMMAND...`.

The command is stopped when our standard input closes, which also happens if crashlab itself is killed.
Killing the process group is not enough, since MCP clients and daemons start sessions of their own.
It starts before every run, so it does without subprocess, threading and pathlib, which would double its cost.
"""

# ruff: noqa: PTH123, PTH208, SIM105

import _thread
import ctypes
import os
import resource
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_SECONDS_TO_DUMP_STACKS = 2


def _parents() -> dict[int, int]:
    if sys.platform != "linux":
        with os.popen("/bin/ps -Ao pid=,ppid=") as table:
            return {int(pid): int(parent) for pid, parent in map(str.split, table)}
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as status:
                parents[int(pid)] = int(status.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return parents


def _descendants() -> list[int]:
    parents, family = _parents(), [os.getpid()]
    for member in family:
        family.extend(pid for pid, parent in parents.items() if parent == member)
    return family[1:]


def _send(number: int, *pids: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            pass


def _stop_on_request(child: int) -> None:
    os.read(0, 1)
    if sys.platform != "linux":
        # Nobody adopts orphans for us here, so find them while their parent lives.
        _send(signal.SIGKILL, *(pid for pid in _descendants() if pid != child))
    # With faulthandler on, this makes Python print where each of its threads is.
    _send(signal.SIGABRT, child)
    time.sleep(_SECONDS_TO_DUMP_STACKS)
    _send(signal.SIGKILL, child)


def main() -> int:
    # Groups, to keep Ctrl-C away. Not sessions: Linux would schedule those past the user's `nice`.
    os.setpgrp()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    no_input = (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)
    child = os.posix_spawn(
        sys.argv[1],
        sys.argv[1:],
        os.environ,
        file_actions=[no_input],
        setpgroup=0,
        setsigdef=[signal.SIGPIPE],
    )
    _thread.start_new_thread(_stop_on_request, (child,))
    # Orphans that end meanwhile are reaped too: the script may be waiting for one to disappear.
    while (ended := os.wait())[0] != child:
        pass
    _send(signal.SIGKILL, -child)
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _send(signal.SIGKILL, *_descendants())
                os.wait()
    except ChildProcessError:
        status = os.waitstatus_to_exitcode(ended[1])
        return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
