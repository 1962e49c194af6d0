"""crashlab worker"""

import click

from .monitor_options import alert_option, server_extra


@click.command("worker")
@alert_option
def command(alerts: tuple[str, ...]) -> None:
    """Run the monitor's background jobs beside its servers, on their database."""
    with server_extra():
        from crashlab.monitor.service import work

        work(alerts, click.echo)
