"""`crashlab run`."""

import os
import shlex
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from crashlab.api import run
from crashlab.model import Diagnosis, InputError
from crashlab.report import render
from crashlab.runtime import GUARDS

from .output import emit, report_options


# Parsing stops at the program, so that its own options reach it. `-m` gets through as an unknown option.
@click.command("run", context_settings={"allow_interspersed_args": False, "ignore_unknown_options": True})
@click.option("--python", metavar="EXE", help="Interpreter or virtual environment.  [default: the project's]")
@click.option("--protect", is_flag=True, help="Turn on all guards.")
@click.option(
    "--guard", "guards", type=click.Choice(GUARDS), multiple=True, help="Turn on this guard only. Repeatable."
)
@click.option("--values", is_flag=True, help="Also record excerpts of prompts and state values.")
@click.option(
    "--capture",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="If it fails, write a capsule to replay.",
)
@report_options()
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="(SCRIPT | -m MODULE) [ARGS]...")
def command(
    python: str | None,
    protect: bool,
    guards: tuple[str, ...],
    values: bool,
    capture: Path | None,
    format: str,
    output: Path | None,
    program: tuple[str, ...],
) -> None:
    """Run a program under the flight recorder, and diagnose its crash.

    The program needs no change, and its Python needs no crashlab. Exits as the program did.
    """
    if output is not None and not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"Cannot write {output}.", "Give -o a path in a folder that you can write to.")
    outcome = run(
        program, python=python, guards=guards or (GUARDS if protect else ()), values=values, capture=capture
    )
    if outcome.guards:
        counts = ", ".join(f"{name} ({count:,})" for name, count in outcome.guards.items())
        click.echo(f"crashlab: guards that acted, and how often: {counts}", err=True)
    if output is not None or format != "text":
        emit(outcome.diagnoses, format, output)
    elif outcome.diagnoses:
        _report_beside_the_traceback(outcome.diagnoses)
    if outcome.status and not outcome.diagnoses:
        ending = (
            f"exited with status {outcome.status}" if outcome.status > 0 else f"got signal {-outcome.status}"
        )
        click.echo(f"crashlab: the program {ending}, and no crash was recorded.", err=True)
    if outcome.capsule:
        again = shlex.join(
            ["crashlab", "replay", str(outcome.capsule), *(["--python", python] if python else [])]
        )
        click.echo(f"crashlab: wrote a capsule. To see this failure again, offline: {again}", err=True)
    elif capture and outcome.diagnoses:
        click.echo("crashlab: no failure was recorded, so no capsule was written.", err=True)
    _exit_as(outcome.status)


def _report_beside_the_traceback(diagnoses: Sequence[Diagnosis]) -> None:
    terminal = sys.stderr.isatty()
    width = min(shutil.get_terminal_size().columns, 120) if terminal else 100
    text = "\n" + render(diagnoses, "text", colour=terminal and not os.environ.get("NO_COLOR"), width=width)
    click.echo(text if terminal else text.encode(), nl=False, err=True)


def _exit_as(status: int) -> NoReturn:
    if status < 0 and sys.platform != "win32":
        import resource

        # A shell or a supervisor tells a signal from an exit status. Our core would overwrite the program's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        sys.stdout.flush()
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status if status >= 0 else 128 - status)
