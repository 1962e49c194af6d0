"""crashlab tokens"""

import json
from datetime import datetime, timezone

import click

from crashlab.model import InputError

from .monitor_options import echo_rows, format_option, server_extra


@click.group("tokens")
def command() -> None:
    """Create, list and revoke the monitor's tokens and DSNs."""


@command.command("create")
@click.argument("name", default="unnamed")
@click.option("--project", metavar="NAME", help="Reach only this project.  [default: all of them]")
@click.option("--dsn", is_flag=True, help="Create a DSN, which can only send events. Needs --project.")
@format_option
def create(name: str, project: str | None, dsn: bool, format: str) -> None:
    """Create a token for signing in and for the API. NAME says who or what holds it."""
    with server_extra():
        from crashlab.monitor.admin import create_dsn, create_token

    if not dsn:
        kind, secret = "token", create_token(name, project)
    elif project is None:
        raise InputError("A DSN belongs to one project.", "Add --project NAME.")
    else:
        kind, secret = "dsn", create_dsn(name, project)
    click.echo(json.dumps({kind: secret}) if format == "json" else secret)


@command.command("list")
@format_option
def list_(format: str) -> None:
    """List the tokens and DSNs, without their secrets."""
    with server_extra():
        from crashlab.monitor.admin import list_tokens

    rows = list_tokens()
    for row in rows:
        for key in ("created_at", "revoked_at"):
            row[key] = row[key] and datetime.fromtimestamp(row[key], timezone.utc).isoformat(
                timespec="seconds"
            )
    echo_rows("tokens", rows, format)


@command.command("revoke")
@click.argument("token_id", metavar="ID", type=click.IntRange(1, 2**62))
def revoke(token_id: int) -> None:
    """Revoke a token or a DSN at once, and end the sessions that it opened."""
    with server_extra():
        from crashlab.monitor.admin import revoke_token

    revoke_token(token_id)
    click.echo(f"Revoked token {token_id}.")
