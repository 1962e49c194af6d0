"""Run a program under the flight recorder, and diagnose what happens to it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crashlab.frameworks.python.facts import RECORDED_CAUGHT
from crashlab.model import Crash, Diagnosis, InputError
from crashlab.packages.project_root import find_project_root
from crashlab.packages.script_header import read_header
from crashlab.packages.virtual_environment import active_environments, find_virtual_environment, python_in
from crashlab.runtime import launch_command
from crashlab.runtime.redaction import MARK, remember_dotenv

from .attached_process import run_attached

if TYPE_CHECKING:
    from crashlab.frameworks.recordings import RecordedProgram
    from crashlab.lab.capturing import Capturing

_DELIBERATE_STOPS = ("KeyboardInterrupt", "SystemExit", "CancelledError")
_USAGE = "Give a Python script, or -m and a module, after crashlab's own options."


@dataclass(frozen=True)
class Outcome:
    status: int
    """The program's return code: negative if a signal killed it."""
    diagnoses: list[Diagnosis]
    guards: dict[str, int]
    """How often each guard acted."""
    capsule: Path | None = None
    """Where one was written."""


def run(
    arguments: Sequence[str],
    *,
    python: str | None = None,
    guards: Sequence[str] = (),
    values: bool = False,
    capture: Path | None = None,
) -> Outcome:
    """Run `SCRIPT ARGS...` or `-m MODULE ARGS...` on this process's own streams."""
    script = _script_in(arguments)
    standalone = script is not None and _has_header(script, needed=python is None)
    folder = Path.cwd() if script is None else script if script.is_dir() else script.parent
    # A script that declares its own dependencies is no part of whatever project lies above it.
    project = folder if standalone else find_project_root(folder)
    # The recorder knows what the program loads from these, but we read its standard error too.
    for place in {folder, project, Path.cwd()}:
        remember_dotenv(place / ".env")
    interpreter = _named(python) if python else _interpreter(project, script if standalone else None)
    with ExitStack() as stack:
        capturing = stack.enter_context(_capturing(capture)) if capture else None
        events = capturing.events if capturing else _empty_events(stack)
        variables = capturing.variables(os.environ) if capturing else None
        command = launch_command(
            str(interpreter), [*arguments], guards=guards, events=str(events), values=values
        )
        try:
            status, printed = run_attached(command, variables=variables)
        except OSError as error:
            raise InputError(
                f"Cannot start {interpreter}: {error.strerror}.", "Name a working Python with --python."
            ) from error
        from crashlab.frameworks.recordings import read_program

        with events.open("rb") as file:
            recorded = read_program(file)
        capsule = capturing.capsule(status, arguments, Path.cwd()) if capturing else None
    if capture and capsule:
        from crashlab.readers.capsules import write_capsule

        write_capsule(capsule, capture)
    diagnoses = _diagnose(_crashes(recorded, printed if status else ""), project)
    diagnoses += _silent_failures(recorded.silent, diagnoses, project)
    return Outcome(status, diagnoses, recorded.guards, capture if capsule else None)


def project_python(project: Path, python: str | None, script: Path) -> Path:
    """The interpreter that the user named, or else the one that `run` would take for the script."""
    if python:
        return _named(python)
    return _interpreter(project, script if _has_header(script, needed=True) else None)


def _capturing(file: Path) -> "Capturing":
    from crashlab.lab.capturing import Capturing
    from crashlab.readers.capsules import is_capsule

    if file.is_dir() or not os.access(file.absolute().parent, os.W_OK):
        raise InputError(f"Cannot write {file}.", "Give --capture a file in a folder that you can write to.")
    # `run --capture main.py input.txt` is an easy slip to make.
    if file.exists() and not (file.is_file() and (not file.stat().st_size or is_capsule(file.read_bytes()))):
        raise InputError(f"{file} exists, and is not a capsule.", "Give --capture the name of a new file.")
    return Capturing(file)


def _empty_events(stack: ExitStack) -> Path:
    scratch = tempfile.TemporaryDirectory(prefix="crashlab-run-", ignore_cleanup_errors=True)
    events = Path(stack.enter_context(scratch), "events.jsonl")
    events.touch()
    return events


def _script_in(arguments: Sequence[str]) -> Path | None:
    if not arguments or list(arguments) == ["-m"]:
        raise InputError("There is nothing to run.", _USAGE)
    if arguments[0] == "-m":
        return None
    script = Path(arguments[0]).absolute()
    if not os.access(script, os.R_OK):
        if arguments[0].startswith("-"):
            raise InputError(f"There is no option {arguments[0]}.", _USAGE)
        raise InputError(
            f"Cannot read {arguments[0]}: there is no such file, or it is closed to you.", _USAGE
        )
    return script


def _has_header(script: Path, *, needed: bool) -> bool:
    try:
        return script.is_file() and read_header(script) is not None
    except InputError:
        if needed:
            raise
        return True


def _named(python: str) -> Path:
    """A path, a command on PATH, or a virtual environment. A link is kept, as it names the environment."""
    found = python_in(Path(python)) if Path(python).is_dir() else shutil.which(python)
    if found is None:
        raise InputError(
            f"There is no Python at {python}.", "Give --python an interpreter or a virtual environment."
        )
    return Path(found).absolute()


def _interpreter(project: Path, standalone: Path | None) -> Path:
    folders = [project]
    # A member of a workspace has its environment at the workspace's root.
    if standalone is None and ((outer := find_project_root(project.parent)) / "pyproject.toml").exists():
        folders.append(outer)
    for folder in folders:
        if (environment := find_virtual_environment(folder)) is not None:
            if found := python_in(environment):
                return found
            raise InputError(
                f"The virtual environment {environment} has no working Python.",
                "Create it again, or name an interpreter with --python.",
            )
    if standalone is not None:
        from crashlab.packages.script_environment import script_python

        return script_python(standalone)
    return next(filter(None, map(python_in, active_environments())), Path(sys.executable))


def _crashes(recorded: "RecordedProgram", printed: str) -> list[Crash]:
    """Standard error adds what the recorder cannot see: other processes' tracebacks, and late warnings."""
    from crashlab.readers import read_text

    try:
        shown = read_text(printed) if "most recent call" in printed else []
    except InputError:
        shown = []
    if not recorded.crashes:
        unseen = "The recorder did not see this error; it was read from standard error"
        facts = (RECORDED_CAUGHT.seen(unseen, how="printed"),)
        return [
            replace(crash, facts=facts) for crash in shown if crash.exception.name not in _DELIBERATE_STOPS
        ]
    return [_completed(crash, shown) for crash in recorded.crashes]


def _completed(crash: Crash, shown: list[Crash]) -> Crash:
    for other in shown:
        if any(raised.headline == crash.exception.headline for raised in other.exceptions):
            # The printed copy of a warning still has the secret that only the recorder knew.
            redacted = tuple(each.partition(MARK)[0] for each in crash.warnings if MARK in each)
            late = [each for each in other.warnings if not each.startswith(redacted)]
            warnings = tuple(dict.fromkeys((*crash.warnings, *late)))
            if any(raised.link == "earlier" for raised in other.exceptions):
                return replace(crash, exceptions=other.exceptions, warnings=warnings)
            return replace(crash, warnings=warnings)
    return crash


def _diagnose(crashes: list[Crash], project: Path) -> list[Diagnosis]:
    if not crashes:
        return []
    from .diagnosing import diagnose_after_run

    return diagnose_after_run(crashes, project)


def _silent_failures(failures: Sequence[Crash], diagnoses: list[Diagnosis], project: Path) -> list[Diagnosis]:
    """Without those that went on to cause a crash, whose diagnosis tells of them already."""
    told = {each.rule for diagnosis in diagnoses for each in diagnosis.findings if each.certainty == "proven"}
    told.discard(None)
    return [each for each in _diagnose(list(failures), project) if each.findings[0].rule not in told]
