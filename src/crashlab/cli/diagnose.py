"""crashlab diagnose"""

import gc
from pathlib import Path

import click

from crashlab.api import ReleaseAccess, active_catalog, diagnose_crashes, read_sources
from crashlab.report import printable

from .output import emit, progress_bar, releases_option, report_options, rules_option

_FEW_CRASHES = 10


@click.command("diagnose")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--project",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The app's folder. Its versions and source tell look-alike causes apart; it is never imported.",
)
@releases_option
@rules_option
@report_options()
def command(
    sources: tuple[str, ...],
    project: Path | None,
    releases: bool,
    rules: tuple[Path, ...],
    format: str,
    output: Path | None,
) -> None:
    """Find the cause of each crash in a paste, a log or a GitHub issue.

    SOURCE is a file, - for standard input, an issue URL, or OWNER/REPO#N.
    """
    with progress_bar("Reading") as advance:
        crashes, remarks = read_sources(sources, advance)
    for remark in remarks:
        click.echo(printable(remark), err=True)
    if len(crashes) <= _FEW_CRASHES:
        # They leave little garbage, and collecting among a project's syntax trees takes as long as parsing.
        gc.disable()
    try:
        with progress_bar("Reading releases") as advance:
            access = ReleaseAccess(progress=advance) if releases else None
            catalog = active_catalog(*rules)
            diagnoses = diagnose_crashes(
                crashes, project=project, catalog=catalog, releases=access, may_fork=True
            )
    finally:
        gc.freeze()
        gc.enable()
    emit(diagnoses, format, output)
