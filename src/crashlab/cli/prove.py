"""`crashlab prove`."""

import os
import signal
from pathlib import Path

import click

from crashlab.model import InputError, canonical_name, cleaned
from crashlab.report import printable

from .output import emit, report_options

_PATH = click.Path(path_type=Path)
_SECONDS = click.FloatRange(min=0, min_open=True)


@click.command("prove")
@click.argument(
    "words", nargs=-1, type=click.UNPROCESSED, metavar="(SCRIPT | CAPSULE | -m MODULE) [-- ARGS...]"
)
@click.option("-m", "module", metavar="MODULE", help="Run this module, as `python -m` does.")
@click.option("--project", type=_PATH, metavar="DIR", help="The project.  [default: the script's, else .]")
@click.option(
    "--fix", "fixes", type=_PATH, multiple=True, help="Try this diff, version of a file, or changed copy."
)
@click.option(
    "--env", "variables", metavar="NAME[=VALUE]", multiple=True, help="Pass this variable to the runs."
)
@click.option(
    "--python", metavar="VERSION|EXE", help="The control's Python.  [default: the one that it uses]"
)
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
    words: tuple[str, ...],
    module: str | None,
    project: Path | None,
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
    """Prove why a program crashes, and whether a fix works, by experiment.

    Runs it many times: as it is, with each --fix, with parts of its replies changed, on other Pythons, with
    each guard and with other releases. Only the first run of a script or module is for real: later ones get
    the replies that it got, and are stopped if they reach outside in any other way. Ctrl-C reports what is
    known so far.
    """
    from crashlab.api import Catalog, Plan, active_catalog, prove, publisher_for

    if module is None and not words:
        raise click.UsageError("Give a SCRIPT, a CAPSULE or -m MODULE.")
    script, arguments = (Path(words[0]), words[1:]) if module is None else (None, words)
    if output and not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError(f"Cannot write {output}.", "Give -o a path in a folder that you can write to.")
    passed = dict(map(_variable, variables))
    named = tuple(map(canonical_name, packages))
    plan = Plan(
        script,
        arguments,
        fixes,
        passed,
        python,
        named,
        budget,
        timeout,
        jobs,
        live=live,
        module=module,
        project=project,
    )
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
