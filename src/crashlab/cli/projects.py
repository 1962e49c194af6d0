"""crashlab projects"""

import json
import sys

import click

from crashlab.model import InputError

from .monitor_options import echo_rows, format_option, server_extra


@click.group("projects")
def command() -> None:
    """Create the monitor's projects, and set their alerts and source."""


@command.command("create")
@click.argument("name")
@format_option
def create(name: str, format: str) -> None:
    """Create a project, and print its DSN and a token that reaches only it."""
    with server_extra():
        from crashlab.monitor.admin import create_project

    project = create_project(name)
    if format == "json":
        click.echo(json.dumps(project, indent=2))
    else:
        click.echo(f"DSN    {project['dsn']}\nToken  {project['token']}")
        click.echo("Only their hashes are stored, so they are shown this once.", err=True)


@command.command("list")
@format_option
def list_(format: str) -> None:
    """List the projects with their health scores."""
    with server_extra():
        from crashlab.monitor.admin import list_projects

    echo_rows("projects", list_projects(), format)


@command.command("alert")
@click.argument("name")
@click.argument("url", metavar="[APPRISE_URL]", required=False)
@click.option("--remove", metavar="ID", type=int, help="Remove the destination with this id.")
@click.option("--test", is_flag=True, help="Send a test to the new destination, or else to each.")
@format_option
def alert(name: str, url: str | None, remove: int | None, test: bool, format: str) -> None:
    """Send a project's alerts to a destination, and list those that it has. A URL of - is read from input."""
    with server_extra():
        from crashlab.monitor import project_admin

        rows = project_admin.change_destinations(name, add=_given(url), remove=remove, test=test)
    echo_rows("destinations", rows, format)
    if any(row.get("test") not in (None, project_admin.SENT) for row in rows):
        raise SystemExit(1)


@command.command("source")
@click.argument("name")
@click.argument("location", metavar="[DIR_OR_GIT_URL]", required=False)
@click.option("--remove", is_flag=True, help="Untie the project from its source.")
@format_option
def source(name: str, location: str | None, remove: bool, format: str) -> None:
    """Tie a project to its source, or show what it is tied to. A URL of - is read from input."""
    with server_extra():
        from crashlab.monitor import project_admin

    if remove and location is not None:
        raise InputError("--remove takes no folder or URL.", "Give one or the other.")
    if remove or location is not None:
        project_admin.tie_source(name, _given(location))
    tied = project_admin.source_of(name)
    if format == "json":
        click.echo(json.dumps(tied, indent=2))
    elif tied["source"] is None:
        click.echo(f"{name} is tied to no source.")
    else:
        click.echo(f"{name} is tied to {tied['source']}")
        if tied["error"]:
            click.echo(f"The server could not read it. {tied['error']}")


def _given(argument: str | None) -> str | None:
    """Through standard input, a URL's credentials stay out of the process list and the shell's history."""
    text = sys.stdin.readline().strip() if argument == "-" else argument
    if text is not None and not text.strip():
        raise InputError("The folder or URL is empty.", "Check the variable or the input that gives it.")
    return text
