"""`crashlab checkpoints`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .output import emit, fail_on_option, progress_bar, reaches, report_options

if TYPE_CHECKING:
    from crashlab.api import Consent

_thread_option = click.option("--thread", "--thread-id", metavar="ID", help="Only this thread.")
_schema_option = click.option(
    "--schema", metavar="NAME", help="The PostgreSQL schema.  [default: by the search_path]"
)


@click.group("checkpoints")
def command() -> None:
    """Find corrupt LangGraph checkpoints, and bring their threads back."""


@command.command()
@click.argument("store")
@_thread_option
@_schema_option
@click.option(
    "--project",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The app's code, to find stored classes that it no longer defines.",
)
@fail_on_option
@report_options()
def verify(
    store: str,
    thread: str | None,
    schema: str | None,
    project: Path | None,
    fail_on: str | None,
    format: str,
    output: Path | None,
) -> None:
    """Check every row of STORE, a SQLite path or a postgresql:// URL. It is only read."""
    from crashlab import api

    _refuse_to_overwrite(store, output)
    with progress_bar("Reading checkpoints") as advance:
        diagnosis = api.verify(store, thread=thread, schema=schema, project=project, progress=advance)
    emit([diagnosis], format, output)
    if reaches([diagnosis], fail_on):
        raise SystemExit(1)


@command.command()
@click.argument("store")
@click.argument("backup", required=False, type=click.Path(path_type=Path))
@click.option("--apply", is_flag=True, help="Save the original rows, then make the exact repairs.")
@click.option("--accept-loss", is_flag=True, help="Also mend lists whose missing items cannot be recovered.")
@click.option("--roll-back", is_flag=True, help="Also discard the checkpoints that cannot be mended.")
@click.option("--close-tool-calls", is_flag=True, help="Also give unanswered tool calls an error result.")
@click.option("--undo", is_flag=True, help="Restore the rows in BACKUP, by default those of the last repair.")
@click.option(
    "--backup-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where original rows are kept.  [default: checkpoint-backups in CRASHLAB_DATA]",
)
@_thread_option
@_schema_option
@report_options()
def repair(
    store: str,
    backup: Path | None,
    apply: bool,
    accept_loss: bool,
    roll_back: bool,
    close_tool_calls: bool,
    undo: bool,
    backup_dir: Path | None,
    thread: str | None,
    schema: str | None,
    format: str,
    output: Path | None,
) -> None:
    """Print a plan to repair STORE. Nothing is changed without --apply or --undo."""
    from crashlab import api

    flags: dict[Consent, bool] = {
        "accept-loss": accept_loss,
        "roll-back": roll_back,
        "close-tool-calls": close_tool_calls,
    }
    consents = [consent for consent, given in flags.items() if given]
    if undo and (apply or consents):
        raise click.UsageError(
            "--undo takes a repair back, so it cannot be given with the flags that make one."
        )
    if backup and not undo:
        raise click.UsageError(
            "BACKUP is for --undo. To choose where a repair saves rows, give --backup-dir."
        )
    _refuse_to_overwrite(store, output)
    with progress_bar("Reading checkpoints") as advance:
        if undo:
            result = api.undo(
                store, backup, thread=thread, schema=schema, backup_folder=backup_dir, progress=advance
            )
        else:
            result = api.repair(
                store,
                apply=apply,
                consents=consents,
                thread=thread,
                schema=schema,
                backup_folder=backup_dir,
                progress=advance,
            )
    emit([result.diagnosis], format, output)
    if not result.complete:
        raise SystemExit(1)


def _refuse_to_overwrite(store: str, output: Path | None) -> None:
    with suppress(OSError):
        if output and output.samefile(store):
            raise click.UsageError("-o names the store itself, which the report would overwrite.")
