"""`crashlab watch`, and the options that `serve` shares with it."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import structs

from crashlab.model import InputError
from crashlab.report import printable

from .output import emit, releases_option, report_options, rules_option

if TYPE_CHECKING:
    from crashlab.watch import Outcome, Watcher, WatchSettings

_OPTIONS = (
    click.option("--site", metavar="DIR_OR_S3_URL", help="Publish the reports there, as a static site."),
    click.option("--site-url", metavar="URL", help="The site's public address, for links to reports."),
    click.option(
        "--publish-private",
        metavar="OWNER/REPO",
        multiple=True,
        help="Publish the reports of this private repository too.",
    ),
    click.option("--comment", is_flag=True, help="Keep one comment on each issue whose cause is known."),
    click.option("--dry-run", is_flag=True, help="Show the comments. Post, publish and remember nothing."),
    click.option(
        "--interval",
        metavar="SECONDS",
        type=click.FloatRange(min=0, min_open=True),
        default=60,
        show_default=True,
        help="The pause between two looks at GitHub.",
    ),
)


def watch_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the watcher's options to a command that has a parameter `repositories`.

    In place of that parameter the command gets `watch`, a WatchSettings or None, and `interval`.
    """

    @wraps(command)
    def with_settings(*arguments: Any, repositories: tuple[str, ...], **options: Any) -> Any:
        names = ("site", "site_url", "publish_private", "comment", "dry_run")
        chosen = {name: options.pop(name) for name in names}
        if not repositories:
            if any(chosen.values()):
                raise click.UsageError("--site, --comment and their like need a repository to watch.")
            return command(*arguments, watch=None, **options)
        from crashlab.watch import WatchSettings

        return command(*arguments, watch=WatchSettings(repositories, **chosen), **options)

    for option in reversed(_OPTIONS):
        option(with_settings)
    return with_settings


@click.command("watch")
@click.argument("repositories", metavar="OWNER/REPO...", nargs=-1, required=True)
@click.option("--once", is_flag=True, help="Make one pass and exit, as for cron or a GitHub Action.")
@watch_options
@releases_option
@rules_option
@report_options()
def command(
    watch: "WatchSettings",
    once: bool,
    interval: float,
    releases: bool,
    rules: tuple[Path, ...],
    format: str,
    output: Path | None,
) -> None:
    """Diagnose the new and edited issues of GitHub repositories.

    Reads GITHUB_TOKEN, and GITHUB_API_URL for GitHub Enterprise. Prints a line for each issue; with --once,
    --format or -o gives their full reports.
    """
    from crashlab.watch import Watcher

    wants_report = format != "text" or output is not None
    if wants_report and not once:
        raise click.UsageError("--format and -o need --once.")
    with closing(Watcher(replace(watch, rules=rules, releases=releases))) as watcher:
        # A dry run remembers nothing, so a second pass would only repeat the first.
        if not (once or watch.dry_run):
            _keep_watching(watcher, interval)
        outcome = watcher.poll()
    _show(outcome, set(), to_stderr=wants_report)
    if wants_report:
        diagnoses = [
            structs.replace(diagnosis, title=f"{issue.name}: {diagnosis.title}")
            for issue in outcome.issues
            for diagnosis in issue.diagnoses
        ]
        emit(diagnoses, format, output)
    if outcome.problems:
        raise _combined(outcome.problems)
    if not (outcome.issues or outcome.comments):
        click.echo("No new or changed crashes.", err=True)


def _keep_watching(watcher: "Watcher", interval: float) -> None:
    from crashlab.watch import Outcome

    said: set[str] = set()
    outcome = watcher.poll()
    if any(getattr(problem, "status", None) in (401, 404) for problem in outcome.problems):
        # At the start these are a wrong token or name, which no amount of waiting will mend.
        _show(outcome, said)
        raise _combined(outcome.problems)
    while True:
        _show(outcome, said)
        for problem in outcome.problems:
            click.echo(printable(f"Error: {problem}"), err=True)
        time.sleep(interval)
        try:
            outcome = watcher.poll()
        except InputError as error:
            # Such as a team's rule that is just being edited.
            outcome = Outcome(problems=[error])


def _show(outcome: "Outcome", said: set[str], *, to_stderr: bool = False) -> None:
    for line in map(str, [*outcome.issues, *outcome.comments]):
        click.echo(printable(line), err=to_stderr)
    if outcome.files_changed:
        click.echo(f"Site updated: {outcome.files_changed} files changed.", err=True)
    for note in outcome.notes:
        if note not in said:
            said.add(note)
            click.echo(printable(note), err=True)


def _combined(problems: list[InputError]) -> InputError:
    reasons = dict.fromkeys(problem.reason for problem in problems)
    return InputError("\n".join(reasons), "\n".join(dict.fromkeys(one.next_step for one in problems)))
