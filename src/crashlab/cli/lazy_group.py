"""Subcommands that are imported only when they are called, so that each pays for its own start-up."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click


class LazyGroup(click.Group):
    """Each name in `lazy` is the `command` of the module `module.format(name)`."""

    def __init__(self, *, module: str, lazy: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._module = module
        self._lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *self._lazy]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return super().get_command(ctx, cmd_name)
        command: click.Command = import_module(self._module.format(cmd_name)).command
        return command
