"""`crashlab prove`."""

import os
import signal
from pathlib import Path

import click

from crashlab.model import InputError, canonical_name, cleaned
from crashlab.report import printable

from .output import emit, report_options

_FILE = click.Path(dir_okay=False, path_type=Path)
_SECONDS = click.FloatRange(min=0, min_open=True)


@click.command("prove")
@click.argument("script", type=_FILE)
@click.argument("arguments", nargs=-1, metavar="[-- ARGS...]")
@click.option(
    "--fix", "fixes", type=_FILE, multiple=True, help="Try this version of the script, or this diff."
)
@click.option(
    "--env", "variables", metavar="NAME[=VALUE]", multiple=True, help="Pass this variable to the runs."
)
@click.option("--python", metavar="VERSION|EXE", help="The control's Python.  [default: the script's own]")
@click.option(
    "--package", "packages", metavar="NAME", multiple=True, help="Search this package's releases too."
)
@click.option(
    "--budget", type=_SECONDS, default=600, metavar="SECONDS", show_default=True, help="Time for it all."
)
@click.option(
    "--timeout", type=_SECONDS, default=60, metavar="SECONDS", show_default=True, help="Time for a run."
)
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Runs at a time.  [default: cores]"
)
@click.option("--live", is_flag=True, help="Let every run reach the outside world, not only the first.")
@click.option("--no-catalog", is_flag=True, help="Use no rules: report only what the experiments show.")
@click.option(
    "--publish", metavar="GROUP_URL|ISSUE", help="Give what is proven to the monitor or the watcher."
)
@report_options()
def command(
    script: Path,
    arguments: tuple[str, ...],
    fixes: tuple[Path, ...],
    variables: tuple[str, ...],
    python: str | None,
    packages: tuple[str, ...],
    budget: float,
    timeout: float,
    jobs: int | None,
    live: bool,
    no_catalog: bool,
    publish: str | None,
    format: str,
    output: Path | None,
) -> None:
    """Prove why a script crashes, and whether a fix works, by experiment.

    Runs SCRIPT many times: as it is, on other Pythons, with other releases, with each guard and with each
    --fix. Only the first run may reach what the script did not start, or write outside its own copy: later
    ones are stopped if they try. Ctrl-C reports what is known so far.
    """
    from crashlab.api import Catalog, Plan, active_catalog, prove, publisher_for

    if output and not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"Cannot write {output}.", "Give -o a path in a folder that you can write to.")
    passed = dict(map(_variable, variables))
    named = tuple(map(canonical_name, packages))
    plan = Plan(script, arguments, fixes, passed, python, named, budget, timeout, jobs, live=live)
    catalog = Catalog() if no_catalog else active_catalog()
    publisher = publisher_for(publish) if publish else None
    # A supervisor that stops us gets a report and a clean machine too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    diagnosis = prove(plan, catalog, _say)
    emit([diagnosis], format, output)
    if publisher:
        _say(publisher(diagnosis))


def _variable(given: str) -> tuple[str, str]:
    name, assigned, value = given.partition("=")
    if not name or not (assigned or name in os.environ):
        raise InputError(f"The variable {name!r} is not set.", "Export it, or write --env NAME=VALUE.")
    return name, value if assigned else os.environ[name]


def _say(text: str) -> None:
    click.echo(printable(cleaned(text)), err=True)
