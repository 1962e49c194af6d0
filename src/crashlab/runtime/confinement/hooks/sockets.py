"""Hooks on Python's sockets and look-ups."""

from __future__ import annotations

import _socket
import os
from errno import EADDRNOTAVAIL

from ..bounds import Outside, endpoint
from .files import absolute
from .guard import Guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_Plain = _socket.socket


def install(guard: Guard) -> None:
    guard.checks.update(
        {
            "socket.getaddrinfo": lambda host, *_: _check_name(host),
            "socket.gethostbyname": _check_name,
            "socket.gethostbyaddr": _check_reverse_name,
            "socket.getnameinfo": lambda address: _check_reverse_name(address[0]),
        }
    )

    def check(sock: _Plain, address: Any) -> None:
        guard.enforce(_check_address, guard, sock, address)

    # The audit events of these methods come too late: by then a host's name has been looked up.
    class socket(_Plain):
        __slots__ = ()

        def bind(self, address: Any) -> None:
            if self.family == _socket.AF_UNIX and not _is_abstract(address):
                guard.enforce(guard.files.create, absolute(address))
            super().bind(address)
            guard.ledger.add("socket", _socket_key(self, self.getsockname()))

        def listen(self, *backlog: Any) -> None:
            super().listen(*backlog)
            guard.ledger.add("socket", _socket_key(self, self.getsockname()))

        def connect(self, address: Any) -> None:
            check(self, address)
            super().connect(address)

        def connect_ex(self, address: Any) -> int:
            check(self, address)
            return super().connect_ex(address)

        def sendto(self, *arguments: Any) -> int:
            check(self, arguments[-1])
            return super().sendto(*arguments)

        def sendmsg(self, *arguments: Any) -> int:
            if len(arguments) > 3 and arguments[3] is not None:
                check(self, arguments[3])
            return super().sendmsg(*arguments)

    vars(_socket)["socket"] = socket


def _check_address(guard: Guard, sock: _Plain, address: Any) -> None:
    def is_own() -> bool:
        return _socket_key(sock, address) in guard.ledger.read("socket")

    if sock.family == _socket.AF_UNIX:
        if not _is_abstract(address):
            guard.files.change(absolute(address), "connect to")
        elif not is_own():
            raise Outside(f"connect to @{os.fsdecode(address)[1:]}")
    elif sock.family in (_socket.AF_INET, _socket.AF_INET6):
        host, port = os.fsdecode(address[0]), address[1]
        if sock.type == _socket.SOCK_DGRAM and not sock.getsockname()[1]:
            sock.bind(("", 0))  # Noted now, so that a server of the run's own may reply.
        # Asked twice, since a server of the run's own may take the port meanwhile.
        if not (_is_loopback(host) and (is_own() or _is_vacant(sock, host, port) or is_own())):
            verb = "connect" if sock.type == _socket.SOCK_STREAM else "send"
            raise Outside(f"{verb} to {endpoint(host, port)}")
    else:
        raise Outside(f"use a socket of address family {int(sock.family)}")


def _check_name(host: Any) -> None:
    name = os.fsdecode(host or "")
    if not (_is_loopback(name) or _is_numeric(name)):
        raise Outside(f"look up {name}")


def _check_reverse_name(host: Any) -> None:
    if not _is_loopback(os.fsdecode(host)):
        raise Outside(f"look up {os.fsdecode(host)}")


def _is_numeric(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdigit()


def _is_loopback(host: str) -> bool:
    names = ("", "localhost", "0.0.0.0", "::", "::1", _socket.gethostname())
    return host in names or (host.startswith(("127.", "::ffff:127.")) and _is_numeric(host))


def _is_abstract(address: Any) -> bool:
    return os.fsdecode(address)[:1] in ("", "\0")


def _socket_key(sock: _Plain, address: Any) -> str:
    place = address[1] if isinstance(address, tuple) else os.fsencode(address).hex()
    return f"{int(sock.type)} {place}"


def _is_vacant(sock: _Plain, host: str, port: int) -> bool:
    """Whether nobody has the port, as when the run waits for a server of its own to come up."""
    # On BSD, a listener on every address does not keep anyone from binding to one of them.
    for place in (host, ""):
        probe = _Plain(sock.family, sock.type)
        try:
            probe.setsockopt(_socket.SOL_SOCKET, _socket.SO_REUSEADDR, sock.type == _socket.SOCK_STREAM)
            probe.bind((place, port))
        except OSError as error:
            return host == "::1" and error.errno == EADDRNOTAVAIL
        finally:
            probe.close()
    return True
