"""Hooks on starting and signalling processes. Each Python that a run starts gets the hooks too."""

from __future__ import annotations

import _posixsubprocess
import os
import sys

from ..bounds import Outside
from ..ledger import Ledger
from .guard import UNSEEN, Guard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

LEDGER_VARIABLE = "CRASHLAB_CONFINEMENT"

_ENTRY = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "entry")
_CANNOT_RUN = 126
# The platform module runs these.
_HARMLESS_PROGRAMS = ("uname", "file")


def run(ledger: str, command: list[str]) -> None:
    """Become the command, with the hooks."""
    try:
        _check_program(command[0], command)
    except Outside as attempt:
        Ledger(ledger).add("stopped", str(attempt))
        sys.exit(_CANNOT_RUN)
    os.execvpe(command[0], command, _hooked(os.environ, ledger))


def install(guard: Guard) -> None:
    ledger = guard.ledger

    def on_signal(target: int, number: int) -> None:
        # A group has the id of the process that founded it.
        if number and str(abs(target) or os.getpgrp()) not in ledger.read("process"):
            raise Outside(f"signal process {target}" if target > 0 else f"signal process group {-target}")

    def on_exec(program: Any, arguments: Sequence[Any], variables: Mapping[Any, Any] | None) -> None:
        if os.path.exists(program):
            _check_program(os.fsdecode(program), arguments)
            if _decoded(variables) != _hooked(variables, ledger.path):
                raise Outside(f"run Python with another PYTHONPATH, {UNSEEN}")

    guard.checks.update(
        {
            "os.kill": on_signal,
            "os.killpg": lambda group, number: on_signal(-group, number),
            "os.system": lambda _: _check_program("/bin/sh", []),
            "os.exec": on_exec,
        }
    )
    ledger.add("process", str(os.getpid()))
    vars(os)["fork"] = _noting_child(ledger, os.fork)
    vars(_posixsubprocess)["fork_exec"] = _hooked_fork_exec(guard, _posixsubprocess.fork_exec)
    for name in ("posix_spawn", "posix_spawnp"):
        setattr(os, name, _hooked_spawn(guard, getattr(os, name)))


def _noting_child(ledger: Ledger, start: Callable[..., int]) -> Callable[..., int]:
    """The parent may signal a child before that has had the time to note itself."""

    def noting(*arguments: Any, **options: Any) -> int:
        child = start(*arguments, **options)
        if child:
            ledger.add("process", str(child))
        return child

    return noting


def _hooked_fork_exec(guard: Guard, plain: Callable[..., int]) -> Callable[..., int]:
    """Both subprocess and multiprocessing come through here, the latter with no audit event."""

    def fork_exec(*given: Any) -> int:
        arguments, candidates, _, _, folder, entries = given[:6]
        paths = (os.path.join(os.fsdecode(folder or ""), os.fsdecode(path)) for path in candidates)
        if program := next(filter(os.path.isfile, paths), None):
            guard.enforce(_check_program, program, arguments)
        variables = None if entries is None else dict(entry.split(b"=", 1) for entry in entries)
        entries = [os.fsencode("=".join(pair)) for pair in _hooked(variables, guard.ledger.path).items()]
        return plain(*given[:5], entries, *given[6:])

    return _noting_child(guard.ledger, fork_exec)


def _hooked_spawn(guard: Guard, plain: Callable[..., int]) -> Callable[..., int]:
    def spawn(
        program: Any, arguments: Sequence[Any], variables: Mapping[Any, Any] | None, **options: Any
    ) -> int:
        guard.enforce(_check_program, os.fsdecode(program), arguments)
        return plain(program, arguments, _hooked(variables, guard.ledger.path), **options)

    return _noting_child(guard.ledger, spawn)


def _decoded(variables: Mapping[Any, Any] | None) -> dict[str, str]:
    given = os.environ if variables is None else variables
    return {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}


def _hooked(variables: Mapping[Any, Any] | None, ledger: str) -> dict[str, str]:
    given = _decoded(variables)
    folders = [folder for folder in given.get("PYTHONPATH", "").split(":") if folder not in ("", _ENTRY)]
    return {**given, "PYTHONPATH": ":".join([_ENTRY, *folders]), LEDGER_VARIABLE: ledger}


def _check_program(program: str, arguments: Sequence[Any]) -> None:
    name, words = os.path.basename(program), [os.fsdecode(word) for word in arguments[1:]]
    if name in _HARMLESS_PROGRAMS:
        return
    if not name.startswith("python"):
        name, words = _interpreter(program) or (name, words)
    if name.rstrip("0123456789.t") != "python":
        raise Outside(f"run {os.path.basename(program)}, {UNSEEN}")
    options = iter(words)
    for word in options:
        if not word.startswith("-") or word.startswith(("-c", "-m")):
            break
        if word in ("-W", "-X"):
            next(options, None)
        elif not word.startswith(("-W", "-X", "--")) and set(word) & set("EIS"):
            raise Outside(f"run python {word}, {UNSEEN}")


def _interpreter(script: str) -> tuple[str, list[str]] | None:
    """The name and options of the program in a script's first line."""
    if not os.access(script, os.R_OK):
        return None
    with open(script, "rb") as file:
        line = os.fsdecode(file.readline(512))
    words = [word for word in line[2:].split() if os.path.basename(word) != "env"]
    return (os.path.basename(words[0]), words[1:]) if line.startswith("#!") and words else None
