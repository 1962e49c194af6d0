"""crashlab rules"""

from pathlib import Path

import click

from crashlab.api import AREAS, active_catalog, search_rules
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
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "--area",
    type=click.Choice(list(AREAS), case_sensitive=False),
    metavar="AREA",
    help=f"Only this area: {', '.join(AREAS)}.",
)
@click.option("--package", metavar="NAME", help="Only rules about this package.")
@rules_option
@_format_option
@_output_option
def list_rules(
    words: tuple[str, ...],
    area: str | None,
    package: str | None,
    rules: tuple[Path, ...],
    format: str,
    output: Path | None,
) -> None:
    """List the rules in force, by area.

    With words, list those that hold them all, or whose symptom is that error message.
    """
    write(render_rule_list(search_rules(active_catalog(*rules), words, area, package), format), output)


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
        hint = f"Did you mean {' or '.join(close)}?" if close else "`crashlab rules list WORD` searches them."
        raise InputError(f"There is no rule {slug}.", hint)
    write(render_rule(rule, catalog, format), output)
