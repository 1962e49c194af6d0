"""Running an unchanged program under the runtime, in an interpreter that need not have crashlab."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from types import ModuleType

from .guards import checked

_ENTRY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "entry", "crashlab_entry.py")


def launch_command(
    python: str,
    arguments: list[str],
    *,
    guards: Sequence[str] = (),
    events: str | None = None,
    values: bool = False,
) -> list[str]:
    """The command line that runs `SCRIPT ARGS...` or `-m MODULE ARGS...` under the runtime.

    Crashes are appended to the file `events`. Without one, only the guards are at work.
    """
    settings = [
        ",".join(sorted(checked(guards))),
        os.path.abspath(events) if events else "",
        "values" * values,
    ]
    return [python, _ENTRY, *settings, *arguments]


def start(settings: list[str]) -> None:
    from . import patching, session

    guards, events, values = settings
    session.start_launched(events or None, guards.split(",") if guards else (), values=bool(values))
    patching.when_imported("multiprocessing.spawn", lambda spawn: _follow_spawn(spawn, settings))


def run(arguments: list[str]) -> None:
    """Be `python ARGUMENTS...`."""
    from . import session
    from .stacks import hide_own_frames

    if hasattr(sys, "orig_argv"):
        sys.orig_argv[1:] = arguments
    try:
        _run_as_main(arguments)
    except SystemExit as stop:
        if stop.code not in (0, None) and (reason := stop.__cause__ or stop.__context__) is not None:
            session.report(reason, "uncaught")
        raise
    except BaseException as error:
        # The program may have an excepthook of its own by now.
        session.report(error, "uncaught")
        hide_own_frames(error)
        raise


def _run_as_main(arguments: list[str]) -> None:
    import builtins
    from importlib.machinery import SourceFileLoader

    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    path = os.path.abspath(arguments[0])
    if arguments[0] == "-m":
        sys.argv[:] = ["-m", *arguments[2:]]
        _lead_path_with(os.getcwd())
        _run_module(arguments[1], alter_argv=True)
    elif os.path.isdir(path) or path.endswith((".zip", ".pyz")):
        sys.argv[:] = arguments
        sys.path.insert(0, path)
        _run_module("__main__", alter_argv=False)
    else:
        sys.argv[:] = arguments
        _lead_path_with(os.path.dirname(os.path.realpath(path)))
        vars(main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        with open(path, "rb") as script:
            code = compile(script.read(), path, "exec", dont_inherit=True)
        exec(code, vars(main))


def _lead_path_with(folder: str) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, folder)


def _run_module(name: str, *, alter_argv: bool) -> None:
    import runpy

    # The very function that `python -m` calls. run_module() would put the real __main__ back afterwards.
    runpy._run_module_as_main(name, alter_argv)  # type: ignore[attr-defined]


def _follow_spawn(spawn: ModuleType, settings: list[str]) -> None:
    """Workers that multiprocessing starts afresh, as uvicorn's are, get the same recorder and guards."""
    import runpy

    from .patching import replace

    original = spawn.get_preparation_data

    class StartOnArrival:
        def __reduce__(self) -> tuple[object, ...]:
            return runpy.run_path, (_ENTRY, {"worker_settings": settings}, "crashlab_worker")

    replace(spawn, "get_preparation_data", lambda name: {**original(name), "crashlab": StartOnArrival()})
