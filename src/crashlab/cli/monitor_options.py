"""What the monitor's commands share."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

from crashlab.model import InputError

alert_option = click.option(
    "--alert",
    "alerts",
    metavar="APPRISE_URL",
    multiple=True,
    envvar="CRASHLAB_ALERTS",
    show_envvar=True,
    help="Send every project's alerts here: slack://..., mailtos://..., jsons://... May be repeated.",
)
format_option = click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", show_default=True
)


@contextmanager
def server_extra() -> Iterator[None]:
    """Explain a library that is missing because crashlab was installed without its `server` extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").startswith("crashlab"):
            raise
        raise InputError(
            f"This command needs crashlab's `server` extra: {error.name} is not installed.",
            "Install it from crashlab's folder with: pip install '.[server]'",
        ) from error


def echo_rows(name: str, rows: Sequence[Mapping[str, Any]], format: str) -> None:
    """Print records as JSON under `name`, or as a table."""
    if format == "json":
        click.echo(json.dumps({name: rows}, indent=2))
        return
    if not rows:
        click.echo(f"There are no {name} yet.")
        return
    table = [[column.replace("_", " ").upper() for column in rows[0]]]
    table += [["-" if value is None else str(value) for value in row.values()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for line in table:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())
