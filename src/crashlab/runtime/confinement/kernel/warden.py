"""The parent of a confined run on Linux. It rules on each system call that could reach outside."""

from __future__ import annotations

import os
import signal
import sys
import threading
from contextlib import suppress
from errno import EACCES, EBADF
from queue import SimpleQueue

from ..bounds import CHANGES, WRITING, Files, Outside
from ..ledger import Ledger
from . import seccomp, sockets
from .seccomp import Call

_PR_SET_CHILD_SUBREAPER = 36
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_CANNOT_RUN = 127
_PASSED_ON = (signal.SIGABRT, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)

# Reading a file, and sending on a connected socket, never wait for us.
_ONLY_IF = {"open": (1, WRITING), "openat": (2, WRITING), "sendto": (4, 2**64 - 1)}
# The index of the signal among the arguments.
_SIGNALS = {
    **dict.fromkeys(("kill", "tkill", "rt_sigqueueinfo", "pidfd_send_signal"), 1),
    **dict.fromkeys(("tgkill", "rt_tgsigqueueinfo"), 2),
}
# The index of the flags of a call that can leave a link unfollowed.
_LINK_FLAGS = {"fchmodat2": 3, "fchownat": 4, "utimensat": 3, "setxattrat": 2, "removexattrat": 2}


def run(ledger: str, command: list[str]) -> None:
    """Run the command and exit as it does. Return, with nothing started, if the kernel will not help."""
    if not seccomp.is_offered():
        return
    warden = _Warden(Ledger(ledger))
    started: SimpleQueue[tuple[seccomp.Listener, int] | None] = SimpleQueue()
    # From a terminal the command needs our process group, and gets the keyboard's signals along with us.
    interactive = os.isatty(0)

    # A filter binds only the thread that installs it, which leaves the main one free to answer.
    def parent() -> None:
        try:
            listener = seccomp.Listener(_ONLY_IF)
        except OSError:
            started.put(None)
            return
        child = _spawn(command, os.getpgrp() if interactive else 0)
        started.put((listener, child))
        warden.exit_with(child)

    # Orphans stay our descendants, which is how we know them, and what lets us read their memory.
    seccomp.libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    threading.Thread(target=parent, daemon=True).start()
    running = started.get()

    def pass_on(number: int, _: object) -> None:
        if running and not (interactive and number in (signal.SIGINT, signal.SIGQUIT)):
            with suppress(ProcessLookupError):
                os.kill(running[1], number)

    for number in _PASSED_ON:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
    while running:
        warden.rule(running[0].receive())


def _spawn(command: list[str], group: int) -> int:
    try:
        return os.posix_spawnp(
            command[0], command, os.environ, setpgroup=group, setsigmask=(), setsigdef=[signal.SIGPIPE]
        )
    except OSError as error:
        print(f"crashlab: cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(_CANNOT_RUN)


class _Warden:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._files = Files(ledger)
        self._sockets = sockets.Sockets(ledger, self._files, _absolute)

    def exit_with(self, child: int) -> None:
        """Processes that outlive us stay bound: the kernel fails each call that nobody is left to rule on."""
        while (ended := os.wait())[0] != child:
            pass
        for decoy in self._sockets.decoys:
            decoy.join(1)
        status = os.waitstatus_to_exitcode(ended[1])
        os._exit(status if status >= 0 else 128 - status)

    def rule(self, call: Call) -> None:
        try:
            self._check(call)
        except sockets.Answer as answer:
            call.answer(answer.args[0])
        except Outside as attempt:
            self._stop(call, str(attempt))
        except FileNotFoundError:  # It names a descriptor that is not open.
            call.answer(EBADF)
        except Exception as error:
            self._stop(call, f"call {call.name} in a way that could not be examined ({error})")
        else:
            call.proceed()

    def _stop(self, call: Call, attempt: str) -> None:
        # What was read of a process that is being killed means nothing.
        if call.waiting:
            self._ledger.add("stopped", attempt)
        call.answer(EACCES)

    def _check(self, call: Call) -> None:
        if call.name is None:
            raise Outside("run a program for another architecture, which cannot be confined")
        if call.name in sockets.CALLS:
            self._sockets.check(call)
        elif call.name in _SIGNALS:
            if call.integer(_SIGNALS[call.name]):  # Signal 0 only asks whether the process exists.
                _check_signal(call)
        else:
            self._check_file(call, call.name)

    def _check_file(self, call: Call, name: str) -> None:
        files = self._files
        # These calls give each path as two arguments: a folder's descriptor, and a name within it.
        relative = name != "creat" and name.endswith(("at", "at2"))
        width = 2 if relative else 1

        def path(index: int) -> str:
            if not relative:
                return _absolute(call, call.text(index))
            folder = None if call.integer(index) == _AT_FDCWD else call.descriptor(index)
            return _absolute(call, call.text(index + 1), folder)

        if name == "creat":
            files.open(path(0), os.O_WRONLY | os.O_CREAT)
        elif name == "openat2":
            files.open(path(0), int.from_bytes(call.read(call.arguments[2], 8), "little"))
        elif name.startswith("open"):
            files.open(path(0), call.integer(width))
        elif name.startswith(("mkdir", "mknod")):
            files.create(path(0))
        elif name.startswith("symlink"):
            files.create(path(1))
        elif name.startswith(("unlink", "rmdir")):
            files.delete(path(0))
        elif name.startswith("rename"):
            files.rename(path(0), path(width))
        elif name.startswith("link"):
            files.link(path(0), path(width))
        else:
            verb = next(verb for stem, verb in CHANGES.items() if stem in name)
            flags = call.integer(_LINK_FLAGS[name]) if name in _LINK_FLAGS else 0
            follow = not (name.startswith("l") or flags & _AT_SYMLINK_NOFOLLOW)
            by_descriptor = name.startswith("f") and not relative
            files.change(call.descriptor(0) if by_descriptor else path(0), verb, follow=follow)


def _absolute(call: Call, path: str, folder: str | None = None) -> str:
    """A path that leads us where the caller's leads the caller."""
    caller = f"/proc/{call.thread}"
    for alias, meant in (("/proc/self/", "/"), ("/proc/thread-self/", "/"), ("/dev/fd/", "/fd/")):
        if path.startswith(alias):
            return caller + meant + path.removeprefix(alias)
    if path.startswith("/"):
        return path
    base = os.readlink(folder or f"{caller}/cwd")
    return os.path.join(base, path) if base.startswith("/") else folder or base


def _check_signal(call: Call) -> None:
    target = call.integer(0)
    if call.name == "pidfd_send_signal":
        target = _field(f"/proc/{call.thread}/fdinfo/{target}", "Pid")
    elif call.name == "kill" and target == -1:
        raise Outside("signal every process")
    elif call.name == "kill" and target <= 0:
        group = -target or os.getpgid(call.thread)
        if any(_is_stranger(pid, group) for pid in map(int, filter(str.isdigit, os.listdir("/proc")))):
            raise Outside(f"signal process group {group}")
    if target > 0 and _is_stranger(target):
        raise Outside(f"signal process {target}")


def _is_stranger(pid: int, group: int | None = None) -> bool:
    """Whether the process exists, in that group if one is given, and is no descendant of ours."""
    with suppress(FileNotFoundError, ProcessLookupError):
        if group is None or os.getpgid(pid) == group:
            while pid and pid != os.getpid():
                pid = _field(f"/proc/{pid}/status", "PPid")
                if pid == os.getpid():
                    return False
            return True
    return False


def _field(file: str, name: str) -> int:
    with open(file, errors="replace") as lines:
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))
