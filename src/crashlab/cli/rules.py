"""crashlab rules"""

from pathlib import Path

import click

from crashlab.api import active_catalog
from crashlab.model import InputError
from crashlab.report import render_rule, render_rule_list

from .lazy_group import LazyGroup
from .output import rules_option, write

_format_option = click.option(
    "--format", type=click.Choice(["text", "json", "markdown"]), default="text", show_default=True
)
_output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)


@click.group("rules", cls=LazyGroup, module="crashlab.cli.rules_{}", lazy=("test", "publish", "update"))
def command() -> None:
    """Browse, test, publish and update the catalog of causes."""


@command.command("list")
@rules_option
@_format_option
@_output_option
def list_rules(rules: tuple[Path, ...], format: str, output: Path | None) -> None:
    """List the rules in force. As Markdown, this is the whole rule reference."""
    catalog = active_catalog(*rules)
    write(render_rule_list(catalog.rules, catalog.skipped, format), output)


@command.command("show")
@click.argument("slug")
@rules_option
@_format_option
@_output_option
def show_rule(slug: str, rules: tuple[Path, ...], format: str, output: Path | None) -> None:
    """Explain one rule: its symptom, cause and fixes."""
    catalog = active_catalog(*rules)
    rule = catalog.get(slug)
    if rule is None:
        from difflib import get_close_matches

        close = get_close_matches(slug, [rule.slug for rule in catalog.rules])
        hint = f"Did you mean {' or '.join(close)}?" if close else "`crashlab rules list` names them all."
        raise InputError(f"There is no rule {slug}.", hint)
    write(render_rule(rule, format), output)
