"""`crashlab fix`."""

import os
import signal
import sys
from pathlib import Path

import click

from crashlab.model import InputError, cleaned, listed
from crashlab.report import printable

_PATH = click.Path(path_type=Path)


@click.command("fix")
@click.argument("capsule", type=_PATH)
@click.option("--patch", type=_PATH, metavar="FILE", required=True, help="Where to write the verified patch.")
@click.option("--with", "agent", metavar="COMMAND", help="A coding agent that reads the brief on its input.")
@click.option("--test", metavar="COMMAND", help="The project's tests, which must pass with the change.")
@click.option("--pr", metavar="OWNER/REPO", help="Also open a draft pull request.")
@click.option("--with-recording", is_flag=True, help="Let the pull request hold recorded text, and the test.")
@click.option("--project", type=_PATH, metavar="DIR", default=".", help="[default: the current folder]")
@click.option("--python", metavar="EXE", help="Interpreter or virtual environment.  [default: the project's]")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=900,
    metavar="SECONDS",
    show_default=True,
    help="Time for each run of the agent or the tests.",
)
def command(
    capsule: Path,
    patch: Path,
    agent: str | None,
    test: str | None,
    pr: str | None,
    with_recording: bool,
    project: Path,
    python: str | None,
    timeout: float,
) -> None:
    """Turn a recorded crash into a verified patch, with its regression test.

    Makes a mechanical fix itself, or runs your coding agent in a scratch copy. The project is never changed.
    Exits with 1, and writes no patch, if no attempt was verified.
    """
    from crashlab.api import FixPlan, fix, proposer_for

    _check_place(patch)
    propose = proposer_for(pr, with_recording=with_recording) if pr else None
    # A supervisor that stops us leaves no agent and no copy behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    mended = fix(FixPlan(capsule, project, agent, test, python, timeout), _say)
    if mended is None:
        _say("No fix was verified, so no patch was written.")
        sys.exit(1)
    # Like a capsule, it holds recorded text, and is for its owner only.
    with open(patch, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(mended.patch)
    files = listed(edit.path for edit in mended.edits)
    _say(f"Verified: {mended.summary}, in {files}: {mended.ruling.reason}.")
    heading = f"Wrote {patch}. Apply it in the project with `git apply`. Its regression test holds:"
    _say("\n  ".join([heading, *mended.recorded]))
    if propose:
        _say(propose(mended))


def _check_place(patch: Path) -> None:
    if patch.is_dir() or not os.access(patch if patch.exists() else patch.absolute().parent, os.W_OK):
        raise InputError(f"Cannot write {patch}.", "Give --patch a file in a folder that you can write to.")
    if patch.is_file() and patch.read_bytes()[:5] not in (b"", b"diff "):
        raise InputError(f"{patch} exists, and is not a patch.", "Give --patch the name of a new file.")


def _say(text: str) -> None:
    click.echo(printable(cleaned(text)), err=True)
