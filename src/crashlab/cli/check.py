"""`crashlab check`."""

import gc
import sys
from pathlib import Path

import click

from crashlab.api import ReleaseAccess, check_project, settings_of
from crashlab.report.sarif import render_sarif

from .output import emit, fail_on_option, progress_bar, reaches, releases_option, report_options, write


@click.command()
@click.argument("path", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@releases_option
@fail_on_option
@report_options("sarif")
def command(path: Path, releases: bool, fail_on: str | None, format: str, output: Path | None) -> None:
    """Find what is about to break, from source and environment.

    DIR is the project's folder, or one file. It is read, never imported.
    """
    # The process ends with this command, so collecting the syntax trees would only cost time.
    gc.disable()
    with progress_bar("Reading the project") as advance:
        progress = advance if sys.stderr.isatty() else None
        access = ReleaseAccess(progress=progress) if releases else None
        diagnosis = check_project(path, progress, releases=access)
    gc.freeze()
    gc.enable()
    if format == "sarif":
        write(render_sarif(diagnosis, path), output)
    else:
        emit([diagnosis], format, output)
    if reaches([diagnosis], fail_on or settings_of(path).fail_on):
        raise SystemExit(1)
