"""crashlab projects"""

import json

import click

from .monitor_options import echo_rows, format_option, server_extra


@click.group("projects")
def command() -> None:
    """Create and list the monitor's projects."""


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
