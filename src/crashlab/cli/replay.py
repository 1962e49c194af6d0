"""`crashlab replay`."""

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from crashlab.api import Replay, account, capsule_beside, write_test
from crashlab.report import printable

_OUT_OF_TIME = 124


@click.command("replay")
@click.argument("capsule", type=click.Path(path_type=Path))
@click.option(
    "--project", metavar="DIR", default=".", help="The source to run.  [default: the current folder]"
)
@click.option("--python", metavar="EXE", help="Interpreter or virtual environment.  [default: the project's]")
@click.option("--pdb", is_flag=True, help="Open the debugger at the crash.")
@click.option(
    "--write-test",
    "test",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write a pytest test, and a trimmed capsule beside it.",
)
def command(capsule: Path, project: str, python: str | None, pdb: bool, test: Path | None) -> None:
    """Run today's source on a recorded failure, with no network and no keys.

    Exits as the program did, or with 3 if it asks for a reply that the capsule lacks.
    """
    if test:
        capsule_beside(test)
    replay = Replay(capsule, project, python)
    _say(replay.plan())
    replayed = replay.run(pdb=pdb)
    click.echo(printable(replayed.stdout), nl=False)
    click.echo(printable(replayed.stderr), nl=False, err=True)
    _say(account(replayed))
    if not test:
        sys.exit(_OUT_OF_TIME if replayed.status is None else replayed.status)
    written = write_test(replay, replayed, test)
    heading = f"wrote {written.test} and {written.capsule}. Read the capsule before you commit it. It holds:"
    _say(["\n  ".join([heading, *written.contents])])


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(f"crashlab: {line}"), err=True)
