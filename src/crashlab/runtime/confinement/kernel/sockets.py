"""The warden's rulings on sockets: a run may talk to its own, and to no one else's."""

from __future__ import annotations

import os
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from errno import EACCES, ENOENT
from ipaddress import IPv4Address, IPv6Address, ip_address

from ..bounds import Files, Outside, endpoint
from ..ledger import Ledger
from .seccomp import Call

CALLS = ("bind", "listen", "connect", "sendto", "sendmsg", "sendmmsg")

# The C library asks these about users and groups.
_USER_DIRECTORIES = ("/run/systemd/userdb/", "/var/lib/sss/pipes/nss")
# It asks these about hosts too. Without them it reads /etc/hosts, and then asks DNS where we can see it.
_RESOLVERS = ("/var/run/nscd/", "/run/nscd/", "/run/systemd/resolve/")
_DNS_PORT, _DNS_HEADER, _LONGEST_QUERY = 53, 12, 512
_LOOPBACK_IN_REVERSE = (".127.in-addr.arpa", ip_address("::1").reverse_pointer)
_LISTENING = "0A"
_MESSAGE = struct.Struct("PI52x")  # Of a struct mmsghdr, the address and its length.
_LONGEST_ADDRESS = 128


class Answer(Exception):
    """The call is not to be made, and ends with this errno. That alone is no attempt to reach outside."""


class Sockets:
    def __init__(self, ledger: Ledger, files: Files, absolute: Callable[[Call, str], str]) -> None:
        self._ledger = ledger
        self._files = files
        self._absolute = absolute
        self._own_inodes: set[int] = set()
        self._own_names: set[str] = set()
        self.decoys: list[threading.Thread] = []

    def check(self, call: Call) -> None:
        # Not only at bind: listening or sending gives a port to a socket that has none.
        self._own_inodes.add(os.stat(call.descriptor(0)).st_ino)
        for address in _addresses(call):
            family = int.from_bytes(address[:2], "little")
            if family == socket.AF_UNIX:
                self._check_unix(call, os.fsdecode(address[2:]))
            elif call.name == "bind" or family in (socket.AF_UNSPEC, socket.AF_NETLINK):
                continue
            elif family in (socket.AF_INET, socket.AF_INET6):
                host = _host(address[4:8] if family == socket.AF_INET else address[8:24])
                self._check_internet(call, host, int.from_bytes(address[2:4], "big"))
            else:
                raise Outside(f"use a socket of address family {family}")

    def _check_unix(self, call: Call, name: str) -> None:
        path = name.partition("\0")[0]
        if call.name == "bind" and path:
            self._files.create(self._absolute(call, path))
        elif call.name == "bind":
            if not _is_bound(name):
                self._own_names.add(name)
        elif path.startswith(_RESOLVERS):
            raise Answer(ENOENT)
        elif path and not path.startswith(_USER_DIRECTORIES):
            self._files.change(self._absolute(call, path), "connect to")
        elif not path and name not in self._own_names and _is_bound(name):
            raise Outside(f"connect to {_shown(name)}")

    def _check_internet(self, call: Call, host: IPv4Address | IPv6Address, port: int) -> None:
        kind = os.getxattr(call.descriptor(0), "system.sockprotoname").decode()
        protocol = next((known for known in ("tcp", "udp") if known in kind.lower()), None)
        if protocol == "udp" and port == 0:
            return  # This is how getaddrinfo sorts its results.
        if protocol and (host.is_loopback or host.is_unspecified):
            # Also if nobody is there: the run may be waiting for a server of its own to come up.
            if _receivers(protocol, host, port) <= self._own_inodes:
                return
        elif protocol == "tcp" and _is_this_machine(host):
            receivers = _receivers(protocol, host, port)
            if receivers and receivers <= self._own_inodes:
                return
        attempt = f"{'connect' if protocol == 'tcp' else 'send'} to {endpoint(str(host), port)}"
        if protocol == "udp" and port == _DNS_PORT:
            if call.name == "sendto":
                self._note_query(call.read(call.arguments[1], _LONGEST_QUERY), attempt)
                raise Answer(EACCES)
            if call.name == "connect":
                self._overhear(call, attempt)
        raise Outside(attempt)

    def _overhear(self, call: Call, attempt: str) -> None:
        """Stand in for the name server until the question comes, since a host says more than port 53 does."""
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)

        def listen() -> None:
            with ours:
                self._note_query(ours.recv(_LONGEST_QUERY), attempt)

        with theirs:
            if call.replace_descriptor(0, theirs.fileno()):
                decoy = threading.Thread(target=listen)
                decoy.start()
                self.decoys.append(decoy)
                raise Answer(0)
        ours.close()

    def _note_query(self, query: bytes, attempt: str) -> None:
        host = _asked_for(query)
        # A server looks up its own name as it starts, and does without the answer.
        own = host.partition(".")[0] in ("localhost", socket.gethostname().partition(".")[0])
        if not own and not host.endswith(_LOOPBACK_IN_REVERSE):
            self._ledger.add("stopped", f"look up {host}" if host else attempt)


def _addresses(call: Call) -> Iterator[bytes]:
    places: list[tuple[int, ...]] = []
    if call.name in ("bind", "connect"):
        places = [(call.arguments[1], call.integer(2))]
    elif call.name == "sendto":
        places = [(call.arguments[4], call.integer(5))]
    elif call.name == "sendmsg":
        places = [struct.unpack("PI", call.read(call.arguments[1], struct.calcsize("PI")))]
    elif call.name == "sendmmsg":
        places = list(_MESSAGE.iter_unpack(call.read(call.arguments[1], _MESSAGE.size * call.integer(2))))
    return (call.read(start, min(size, _LONGEST_ADDRESS)) for start, size in places if start and size > 0)


def _host(packed: bytes) -> IPv4Address | IPv6Address:
    host = ip_address(packed)
    return getattr(host, "ipv4_mapped", None) or host


def _receivers(protocol: str, host: IPv4Address | IPv6Address, port: int) -> set[int]:
    """The inodes of the sockets on this machine that could get what is sent there."""
    found = set()
    for table in (protocol, f"{protocol}6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}") as rows:
            next(rows)
            for _, local, _, state, *_, inode in (row.split()[:10] for row in rows):
                if protocol == "tcp" and state != _LISTENING:
                    break  # Listeners come first, and a busy machine has thousands of the others.
                digits, _, bound_port = local.partition(":")
                if int(bound_port, 16) == port:
                    words = (bytes.fromhex(digits[at : at + 8])[::-1] for at in range(0, len(digits), 8))
                    bound = _host(b"".join(words))
                    if bound == host or bound.is_unspecified or host.is_unspecified:
                        found.add(int(inode))
    return found


def _shown(abstract_name: str) -> str:
    return abstract_name.replace("\0", "@")


def _is_bound(abstract_name: str) -> bool:
    with open("/proc/net/unix", errors="surrogateescape") as rows:
        return any(row.endswith(f" {_shown(abstract_name)}\n") for row in rows)


def _is_this_machine(host: IPv4Address | IPv6Address) -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET if host.version == 4 else socket.AF_INET6) as probe:
        probe.bind((str(host), 0))
        return True
    return False


def _asked_for(query: bytes) -> str:
    labels, at = [], _DNS_HEADER
    while at < len(query) and (size := query[at]):
        labels.append(query[at + 1 : at + 1 + size].decode("ascii", "replace"))
        at += 1 + size
    return ".".join(labels) if at < len(query) else ""
