"""crashlab rules publish"""

from pathlib import Path

import click

from crashlab.api import DEFAULT_DAYS, publish_rules, resign_feed

from .output import rules_option

_RENEWED_BY = {"timestamp": "--resign", "targets": "publishing again", "root": "--rotate root"}


@click.command("publish")
@click.argument("destination", metavar="DIR_OR_S3_URL")
@click.option(
    "--keys",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="CRASHLAB_FEED_KEYS",
    show_envvar=True,
    required=True,
    help="The folder of private keys. They are made on first use.",
)
@rules_option
@click.option("--built-in/--no-built-in", default=True, help="Whether to include this release's own rules.")
@click.option(
    "--expires",
    "days",
    metavar="DAYS",
    type=click.FloatRange(min=0, min_open=True, max=3650),
    default=DEFAULT_DAYS,
    show_default=True,
    help="Subscribers refuse the feed after this long, unless it is signed again.",
)
@click.option("--resign", is_flag=True, help="Only extend the feed's life. Needs just the timestamp key.")
@click.option("--rotate", type=click.Choice(list(_RENEWED_BY)), multiple=True, help="Replace this key.")
def command(
    destination: str,
    keys: Path,
    rules: tuple[Path, ...],
    built_in: bool,
    days: float,
    resign: bool,
    rotate: tuple[str, ...],
) -> None:
    """Publish rules as a feed signed with TUF, in a folder or bucket."""
    if not resign:
        published = publish_rules(destination, keys, rules, built_in=built_in, days=days, rotate=rotate)
        click.echo(f"Published {published.rules} rules to {destination}")
    elif rules or rotate or not built_in:
        raise click.UsageError("--resign changes neither rules nor keys: leave it out to do that.")
    else:
        published = resign_feed(destination, keys, days=days)
        click.echo(f"Signed {destination} again")
    if published.created_keys:
        click.echo(f"Made new keys in {keys}. Back them up, and keep root-*.pem offline.")
    click.echo(f"Root for subscribers to pin: {published.root}")
    for role, expires in published.expiries.items():
        click.echo(f"The {role} signature expires on {expires:%Y-%m-%d}; renew it by {_RENEWED_BY[role]}.")
