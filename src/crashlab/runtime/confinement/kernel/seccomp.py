"""Linux's seccomp user notification: the kernel holds a system call until another process rules on it.

See seccomp_unotify(2). It needs no privilege, binds every descendant, and works in ordinary containers.
Landlock and namespaces would not do: they fail a call without telling anyone, and a program that swallows
the error would seem to pass.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import struct
from collections.abc import Mapping
from contextlib import suppress
from errno import ENOSYS

_MACHINES = ("x86_64", "aarch64")
_AUDIT_ARCHITECTURES = (0xC000003E, 0xC00000B7)
# A call's number on each of those machines.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "bind": (49, 200),
    "chmod": (90, None),
    "chown": (92, None),
    "connect": (42, 203),
    "creat": (85, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "kill": (62, 129),
    "lchown": (94, None),
    "link": (86, None),
    "linkat": (265, 37),
    "listen": (50, 201),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "mkdir": (83, None),
    "mkdirat": (258, 34),
    "mknod": (133, None),
    "mknodat": (259, 33),
    "open": (2, None),
    "openat": (257, 56),
    "openat2": (437, 437),
    "pidfd_send_signal": (424, 424),
    "removexattr": (197, 14),
    "removexattrat": (466, 466),
    "rename": (82, None),
    "renameat": (264, 38),
    "renameat2": (316, 276),
    "rmdir": (84, None),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "sendto": (44, 206),
    "setxattr": (188, 5),
    "setxattrat": (463, 463),
    "symlink": (88, None),
    "symlinkat": (266, 36),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unlink": (87, None),
    "unlinkat": (263, 35),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
}
_SECCOMP = (317, 277)
_IO_URING_SETUP = 425

_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_RECEIVE, _SEND, _IS_VALID, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x80082102, 0x40182103
_CONTINUE = _SET_DESCRIPTOR = 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_LONGEST_PATH = 4096

libc = ctypes.CDLL(None, use_errno=True)


def is_offered() -> bool:
    """Whether it is worth trying. A held call can be let through since Linux 5.5."""
    system = os.uname()
    with suppress(OSError), open("/proc/sys/kernel/yama/ptrace_scope") as scope:
        if int(scope.read()) > 1:  # Not even a parent may read the arguments of a call.
            return False
    known = system.machine in _MACHINES and struct.calcsize("P") == 8
    # Some containers have no /proc, or one that numbers processes as their host does.
    visible = os.path.realpath("/proc/self") == f"/proc/{os.getpid()}"
    return known and visible and _release(system.release) >= (5, 5)


def _release(text: str) -> tuple[int, int]:
    major, minor = text.partition("-")[0].split(".")[:2]
    return int(major), int(minor)


class Listener:
    """Holds the calls of the thread that makes it, and of all that this thread starts.

    `only_if` gives some calls an argument's index and a mask: they are held only if one of its bits is set.
    """

    def __init__(self, only_if: Mapping[str, tuple[int, int]]) -> None:
        machine = _MACHINES.index(os.uname().machine)
        self._architecture = _AUDIT_ARCHITECTURES[machine]
        self._names = {number: name for name, row in _NUMBERS.items() if (number := row[machine])}
        steps = self._filter(only_if)
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        # Since Linux 5.19, a signal need not interrupt a call while we look at it.
        for flags in (_NEW_LISTENER | _WAIT_KILLABLE, _NEW_LISTENER):
            self.descriptor: int = libc.syscall(_SECCOMP[machine], _SET_MODE_FILTER, flags, program)
            if self.descriptor >= 0:
                return
        raise OSError(ctypes.get_errno(), "seccomp")

    def _filter(self, only_if: Mapping[str, tuple[int, int]]) -> list[tuple[int, int, int, int]]:
        ask, allow = (_RETURN, 0, 0, _ASK), (_RETURN, 0, 0, _ALLOW)
        steps = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_IF_EQUAL, 1, 0, self._architecture), ask]
        # What goes through a ring is never seen. Its users fall back on plain calls.
        steps += [
            (_LOAD, 0, 0, _NUMBER_AT),
            (_IF_EQUAL, 0, 1, _IO_URING_SETUP),
            (_RETURN, 0, 0, _FAIL | ENOSYS),
        ]
        for number, name in self._names.items():
            body = [ask]
            if name in only_if:
                index, mask = only_if[name]
                low = _ARGUMENTS_AT + 8 * index
                body = [(_LOAD, 0, 0, low), (_IF_ANY_BIT, 2, 0, mask & 0xFFFFFFFF)]
                body += [(_LOAD, 0, 0, low + 4), (_IF_ANY_BIT, 0, 1, mask >> 32), ask, allow]
            steps += [(_IF_EQUAL, 0, len(body), number), *body]
        return [*steps, allow]

    def receive(self) -> Call:
        while True:
            notification = bytearray(_NOTIFICATION.size)
            with suppress(InterruptedError, FileNotFoundError):  # The latter if the caller was killed.
                fcntl.ioctl(self.descriptor, _RECEIVE, notification)
                key, thread, _, number, architecture, _, *arguments = _NOTIFICATION.unpack(notification)
                name = self._names[number] if architecture == self._architecture else None
                return Call(self.descriptor, key, thread, name, arguments)


class Call:
    """A system call that waits for its answer. `name` is None in a program for another architecture."""

    def __init__(self, listener: int, key: int, thread: int, name: str | None, arguments: list[int]) -> None:
        self._listener = listener
        self._key = key
        self.thread = thread
        self.name = name
        self.arguments = arguments

    def integer(self, index: int) -> int:
        """An argument that is a C int."""
        return ctypes.c_int(self.arguments[index]).value

    def read(self, address: int, size: int) -> bytes:
        """The caller's memory, up to the end of what is mapped."""
        with open(f"/proc/{self.thread}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def text(self, index: int) -> str:
        address = self.arguments[index]
        return os.fsdecode(self.read(address, _LONGEST_PATH).partition(b"\0")[0]) if address else ""

    def descriptor(self, index: int) -> str:
        """A path that leads to the file or socket that an argument stands for."""
        return f"/proc/{self.thread}/fd/{self.integer(index)}"

    @property
    def waiting(self) -> bool:
        return self._tell(_IS_VALID, struct.pack("Q", self._key))

    def proceed(self) -> None:
        self._tell(_SEND, struct.pack("QqiI", self._key, 0, 0, _CONTINUE))

    def answer(self, error: int) -> None:
        """End the call without making it: with an errno, or with 0 as if it had worked."""
        self._tell(_SEND, struct.pack("QqiI", self._key, 0, -error, 0))

    def replace_descriptor(self, index: int, ours: int) -> bool:
        """Put one of our files in the place of the caller's. False before Linux 5.9."""
        request = struct.pack("QIIII", self._key, _SET_DESCRIPTOR, ours, self.integer(index), os.O_CLOEXEC)
        return self._tell(_ADD_DESCRIPTOR, request)

    def _tell(self, request: int, content: bytes) -> bool:
        try:
            fcntl.ioctl(self._listener, request, bytearray(content))
        except OSError:  # The caller has been killed or interrupted.
            return False
        return True
