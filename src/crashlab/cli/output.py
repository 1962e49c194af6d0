"""What the reporting commands share: their options, their output and their progress bar."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from crashlab.model import SEVERITIES, Diagnosis, InputError, Severity
from crashlab.report import FORMATS, render

_Command = TypeVar("_Command", bound=Callable[..., Any])
_SUFFIXES = {".json": "json", ".md": "markdown", ".html": "html", ".htm": "html", ".sarif": "sarif"}
_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.25


def report_options(*extra_formats: str) -> Callable[[_Command], _Command]:
    """Add `--format` and `-o`. The command gets `format` and `output`; a file's suffix sets the default."""
    formats = [*FORMATS, *extra_formats]

    def default_format(context: click.Context, _: click.Parameter, chosen: str | None) -> str:
        output = context.params.get("output")
        implied = _SUFFIXES.get(output.suffix.lower()) if isinstance(output, Path) else None
        return chosen or (implied if implied in formats else None) or "text"

    format_option = click.option(
        "--format",
        type=click.Choice(formats),
        callback=default_format,
        help="Report format.  [default: by the suffix of -o, else text]",
    )
    output_option = click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        is_eager=True,
        help="Write the report to this file.",
    )
    return lambda command: format_option(output_option(command))


rules_option = click.option(
    "--rules",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A folder of your own rules. Can be given several times.",
)

releases_option = click.option(
    "--releases",
    is_flag=True,
    envvar="CRASHLAB_RELEASES",
    show_envvar=True,
    help="Read the packages' published files from your package index, to tell which release changed what.",
)

fail_on_option = click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    help="Exit with status 1 on a finding of this severity or worse.  [default: high]",
)


def reaches(diagnoses: Sequence[Diagnosis], threshold: Severity | str | None) -> bool:
    """Whether any finding is at or above the `--fail-on` threshold."""
    if threshold == "never":
        return False
    failing = SEVERITIES[: SEVERITIES.index(threshold or "high") + 1]
    return any(finding.severity in failing for diagnosis in diagnoses for finding in diagnosis.findings)


def emit(diagnoses: Sequence[Diagnosis], format: str, output: Path | None) -> None:
    """Render a report to a file or to standard output."""
    terminal = output is None and sys.stdout.isatty()
    width = min(shutil.get_terminal_size().columns, 120) if terminal else 100
    write(render(diagnoses, format, colour=terminal and not os.environ.get("NO_COLOR"), width=width), output)


def write(text: str, output: Path | None) -> None:
    """Write UTF-8, whatever the locale, to a file or to standard output."""
    if output is None or str(output) == "-":
        click.echo(text if sys.stdout.isatty() else text.encode(), nl=False)
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {output}: {error.strerror}.", "Give -o a path in a folder that you can write to."
        ) from error
    click.echo(f"Wrote {output}", err=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield `advance(done, total)`. The bar appears on standard error once the work proves to be slow."""
    due = time.monotonic() + _QUIET_SECONDS
    update: Callable[[int, int | None], None] | None = None
    with ExitStack() as stack:

        def start() -> Callable[[int, int | None], None]:
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            # Left to refresh itself it starts a thread, and a process with threads cannot fork.
            bar = stack.enter_context(Progress(console=Console(stderr=True), auto_refresh=False))
            task = bar.add_task(escape(description), total=None)
            return lambda done, total: bar.update(task, completed=done, total=total, refresh=True)

        def advance(done: int, total: int | None) -> None:
            nonlocal update, due
            if time.monotonic() > due or (update and done == total):
                update = update or start()
                update(done, total)
                due = time.monotonic() + _REFRESH_SECONDS

        yield advance
