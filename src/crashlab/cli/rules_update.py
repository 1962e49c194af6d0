"""crashlab rules update"""

from pathlib import Path

import click

from crashlab.api import forget_feed, update_rules
from crashlab.report import printable


@click.command("update")
@click.option("--url", metavar="URL", help="The feed: a URL or a folder.  [env: CRASHLAB_FEED_URL]")
@click.option(
    "--root",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The feed's N.root.json, from its publisher.  [env: CRASHLAB_FEED_ROOT]",
)
@click.option("--forget", is_flag=True, help="Remove the installed feed instead.")
def command(url: str | None, root: Path | None, forget: bool) -> None:
    """Install the newest rules from a signed feed.

    The URL and the root are remembered. A feed that is altered, rolled back, expired or invalid is refused,
    and the rules in force stay.
    """
    if forget:
        if url or root:
            raise click.UsageError("--forget takes no --url or --root.")
        forget_feed()
        click.echo("No feed is installed now.")
        return
    update = update_rules(url, root)
    for label, items in (
        ("Updated", update.updated),
        ("Removed", update.removed),
        ("Skipped", update.skipped),
    ):
        for item in items:
            click.echo(printable(f"{label}: {item}"))
    if not update.changed:
        click.echo("The rules are up to date.")
