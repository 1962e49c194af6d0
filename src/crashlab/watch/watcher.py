"""One pass over the watched repositories: read, then publish, then comment."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crashlab.api import REPOSITORY_NAME, active_catalog, issue_conclusions
from crashlab.model import InputError, cleaned
from crashlab.readers.github import GitHub
from crashlab.storage import data_folder

from .commenting import Commenter
from .outcome import IssueRead, Outcome
from .polling import Poller
from .site import IssueReport, Site, established
from .state import IssueRecord, WatchState, open_state
from .webhook import Delivery

_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class WatchSettings:
    repositories: tuple[str, ...]
    site: str | None = None
    site_url: str | None = None
    publish_private: tuple[str, ...] = ()
    comment: bool = False
    dry_run: bool = False
    rules: tuple[Path, ...] = ()
    releases: bool = False


class Watcher:
    """Safe to call from several threads, and from processes that share the data folder: passes take turns.

    What fails in a pass is in its outcome. Only unusable settings, rules or state raise InputError.
    """

    def __init__(
        self, settings: WatchSettings, *, data: Path | None = None, github: GitHub | None = None
    ) -> None:
        self._names = list(dict.fromkeys(map(_repository_name, settings.repositories)))
        self._private = set(map(_repository_name, settings.publish_private))
        if unwatched := sorted(self._private.difference(self._names)):
            raise InputError(
                f"--publish-private names {unwatched[0]}, which is not watched.", "Watch it, or leave it out."
            )
        if settings.site_url and not settings.site:
            raise InputError("--site-url was given without --site.", "Say with --site where to write it.")
        self._settings = settings
        self._site = None if settings.site is None else Site(settings.site, settings.site_url or None)
        self._folder = (data or data_folder()) / "watch"
        self._github = github or GitHub.from_environment(patience=_PATIENCE_SECONDS)

    def close(self) -> None:
        self._github.close()

    def poll(self) -> Outcome:
        """Deal with everything that changed since the last pass."""
        return self._pass(None)

    def handle(self, delivery: Delivery) -> Outcome:
        """Deal with what `read_delivery` found in a webhook. Other repositories' events are ignored."""
        return self._pass(delivery)

    def _pass(self, delivery: Delivery | None) -> Outcome:
        outcome = Outcome()
        catalog = active_catalog(*self._settings.rules)
        with self._state() as state:
            only = delivery.number if delivery else None
            watched = [
                Poller(
                    self._github,
                    state,
                    name,
                    catalog,
                    only,
                    issue_conclusions(self._folder, name),
                    releases=self._settings.releases,
                )
                for name in self._names
            ]
            pollers = [
                poller
                for poller in watched
                if delivery is None
                or delivery.repository.lower() in (poller.place.name, poller.full_name.lower())
            ]
            read = []
            for poller in pollers:
                with _recording_problems(outcome):
                    self._read(poller)
                    read.append(poller)
            # A comment waits for the report that it links to.
            with _recording_problems(outcome):
                self._publish(pollers, outcome)
                self._comment(read, state, outcome)
            outcome.issues = _issues_read(watched)
        return outcome

    @contextmanager
    def _state(self) -> Iterator[WatchState]:
        transport = self._github.transport
        with open_state(self._folder, self._github.api_url, discard=self._settings.dry_run) as state:
            # A pause that GitHub asked for holds for the next run of a cron job too.
            if state.host.paused_with_token == self._github.has_token:
                transport.paused_until = max(transport.paused_until, state.host.paused_until)
            try:
                yield state
            finally:
                state.host.paused_until = transport.paused_until
                state.host.paused_with_token = self._github.has_token
                state.save_host()

    def _read(self, poller: Poller) -> None:
        poller.read_repository()
        if poller.only is None:
            poller.read_changes(partial(self._published, poller.place.name))
        else:
            poller.read_issue(poller.only)
        poller.diagnose_again()

    def _published(self, repository: str) -> set[int]:
        return self._site.open_issues(repository) if self._site else set()

    def _may_publish(self, poller: Poller) -> bool:
        repository = poller.place.repository
        return repository is not None and (not repository.private or poller.place.name in self._private)

    def _publish(self, pollers: list[Poller], outcome: Outcome) -> None:
        if self._site is None:
            return
        # With no answer from GitHub so far, nothing is known that could justify removing a report.
        known = {poller.place.name: poller for poller in pollers if poller.is_known}
        records = {name: poller.current_records() for name, poller in known.items()}
        reports = []
        for name, poller in known.items():
            if self._may_publish(poller):
                reports += [_report(name, record) for record in records[name].values() if record.diagnoses]
            elif poller.place.repository:
                outcome.notes.append(f"{name} is private: publish it with --publish-private {name}.")

        def withdrawn(name: str, number: int) -> bool:
            if (poller := known.get(name)) is None:
                return False
            record = records[name].get(number)
            return not self._may_publish(poller) or (record is not None and not record.diagnoses)

        if known and not self._settings.dry_run:
            outcome.files_changed = self._site.publish(reports, withdrawn)

    def _comment(self, pollers: list[Poller], state: WatchState, outcome: Outcome) -> None:
        if not (self._settings.comment or self._settings.dry_run):
            return
        commenter = Commenter(self._github, state, outcome, dry_run=self._settings.dry_run)
        for poller in pollers:
            with _recording_problems(outcome):
                commenter.comment_on(poller, partial(self._link, poller))

    def _link(self, poller: Poller, record: IssueRecord) -> str | None:
        if self._site and record.diagnoses and self._may_publish(poller):
            return self._site.link(poller.place.name, record.number)
        return None


@contextmanager
def _recording_problems(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        outcome.problems.append(error)


def _repository_name(given: str) -> str:
    name = re.sub(r"^(?:https?://)?(?:www\.)?github\.com/|(?:\.git)?/?$", "", given.strip()).lower()
    if not re.fullmatch(REPOSITORY_NAME, name, re.ASCII):
        raise InputError(f"'{cleaned(given)}' is not a repository.", "Give it as OWNER/REPO.")
    return name


def _report(repository: str, record: IssueRecord) -> IssueReport:
    return IssueReport(
        repository, record.number, record.title, record.url, record.is_open, record.diagnoses, record.sources
    )


def _issues_read(pollers: list[Poller]) -> list[IssueRead]:
    records = {
        f"{poller.place.name}#{number}": (record, number in poller.changed)
        for poller in pollers
        for number, record in sorted(poller.records.items())
    }
    sharing = defaultdict(list)
    for name, (record, _) in records.items():
        for key in _causes(record):
            sharing[key].append(name)
    return [
        IssueRead(
            name,
            record.diagnoses,
            tuple({other: None for key in _causes(record) for other in sharing[key] if other != name}),
        )
        for name, (record, changed) in records.items()
        if changed
    ]


def _causes(record: IssueRecord) -> list[str]:
    return [cause.key for cause in map(established, record.diagnoses) if cause and cause.key]
