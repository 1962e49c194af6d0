"""`crashlab mcp`."""

import os
from pathlib import Path

import click

from crashlab.model import InputError


@click.command("mcp")
@click.option(
    "--project",
    metavar="DIR",
    default=".",
    type=click.Path(path_type=Path),
    help="The only folder whose code the tools may run.  [default: the current folder]",
)
@click.option("--python", metavar="EXE", help="The interpreter to run it with.  [default: the project's]")
def command(project: Path, python: str | None) -> None:
    """Give a coding agent crashlab's tools, as an MCP server over stdio.

    With CRASHLAB_URL and CRASHLAB_TOKEN set, it can also read the monitor's groups.
    """
    try:
        from crashlab.mcp.server import serve
    except ModuleNotFoundError as error:
        raise InputError(
            f"This command needs crashlab's `mcp` extra: {error.name} is not installed.",
            "Install it from crashlab's folder with: pip install '.[mcp]'",
        ) from error
    # The tools work in the project's folder, where a relative path would mean something else.
    serve(project, str(Path(python).absolute()) if python and os.path.lexists(python) else python)
