"""The `crashlab` command. Each subcommand is `command` in the module of its name, imported when called."""

from typing import Any

import click

from crashlab.model import InputError, cleaned
from crashlab.version import __version__

from .lazy_group import LazyGroup

_COMMANDS = (
    "diagnose",
    "check",
    "run",
    "replay",
    "prove",
    "fix",
    "mcp",
    "checkpoints",
    "serve",
    "worker",
    "projects",
    "tokens",
    "watch",
    "rules",
)


class _UnusableInput(click.ClickException):
    exit_code = 2


class _Root(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            from crashlab.report import printable

            raise _UnusableInput(printable(f"{cleaned(error.reason)}\n{error.next_step}")) from error


@click.group(
    cls=_Root,
    module="crashlab.cli.{}",
    lazy=_COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="crashlab")
def main() -> None:
    """Find out why a Python LLM agent crashed, prove it, and stop it from coming back."""
