"""Keeping the records of one repository's issues in step with GitHub."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta

import msgspec

from crashlab.api import Catalog, Conclusion, ReleaseAccess, diagnose_crashes
from crashlab.model import Crash, cleaned
from crashlab.readers.github import GitHub, GitHubError, Issue, crashes_in
from crashlab.version import __version__

from .state import IssueRecord, RepositoryRecord, WatchState

_log = logging.getLogger("crashlab.github")

_TIME = "%Y-%m-%dT%H:%M:%SZ"
# GitHub's times are in whole seconds, and its lists can lag behind a change.
_OVERLAP = timedelta(minutes=1)
_DAY = 24 * 3600
_CLOSED_RECHECKS_PER_PASS = 20
_OUTAGES_PER_PASS = 3


class Poller:
    """Reads a repository, or `only` one issue of it. `changed` collects those whose diagnoses changed."""

    def __init__(
        self,
        github: GitHub,
        state: WatchState,
        name: str,
        catalog: Catalog,
        only: int | None,
        conclusions: Mapping[int, Conclusion],
        *,
        releases: bool = False,
    ) -> None:
        self.only = only
        self._github = github
        self._state = state
        self._catalog = catalog
        self._conclusions = conclusions
        self._releases = ReleaseAccess(published=True) if releases else None
        first_run = time.strftime(_TIME, time.gmtime(github.clock.now()))
        self.place = state.repository(name) or RepositoryRecord(name, first_run)
        self.records = state.issues(name)
        self.changed: set[int] = set()

    @property
    def full_name(self) -> str:
        """What the repository is called now."""
        return self.place.repository.full_name if self.place.repository else self.place.name

    @property
    def is_known(self) -> bool:
        """Whether GitHub has ever said what this repository is, or that there is none."""
        return self._state.repository(self.place.name) is not None

    def current_records(self) -> dict[int, IssueRecord]:
        """Those that this pass vouches for. After a webhook, another server may know the others better."""
        return {
            number: record for number, record in sorted(self.records.items()) if self.only in (None, number)
        }

    def save(self, record: IssueRecord) -> None:
        self._state.save_issue(self.place.name, record)

    def read_repository(self) -> None:
        place = self.place
        try:
            reply = self._github.repository(place.name, place.repository_etag)
        except GitHubError as error:
            if error.is_gone:
                place.repository, place.repository_etag = None, ""
                self._state.save_repository(place)
            raise
        if reply is None:
            return
        place.repository, place.repository_etag = reply
        if place.repository_id not in (0, place.repository.id):
            # Another repository has taken the name, and its numbers mean other issues.
            for number in list(self.records):
                self._forget(number, keep_comment=False)
            place.cursor, place.list_etag = None, ""
        place.repository_id = place.repository.id
        self._state.save_repository(place)

    def read_changes(self, published: Callable[[], set[int]]) -> None:
        """Read what is new or edited. `published` gives the open issues that the site lists."""
        place = self.place
        if place.cursor is None:
            self._survey(published)
        else:
            self._read_since(place.cursor)
            # No list shows a deleted or transferred issue, but the count of open ones gives it away.
            if self._surplus() != place.surplus or self._github.clock.now() - place.surveyed_at > _DAY:
                self._survey(published)
        self._state.save_repository(place)
        due = self._github.clock.now() - 7 * _DAY
        closed = [one for one in self.records.values() if one.diagnoses and not one.is_open]
        for record in [one for one in closed if one.checked_at < due][:_CLOSED_RECHECKS_PER_PASS]:
            self.read_issue(record.number)

    def read_issue(self, number: int) -> None:
        """Read one issue and its comments, whatever we knew of it."""
        try:
            issue = self._github.issue(self.full_name, number)
        except GitHubError as error:
            if not error.is_gone:
                raise
            return self._forget(number)
        if issue.number != number or (issue.repository or self.full_name).lower() != self.full_name.lower():
            return self._forget(number)
        return self._take(issue) if issue.pull_request is None else None

    def diagnose_again(self) -> None:
        """Bring the stored crashes up to a new catalog or conclusion, without asking GitHub."""
        for record in self.current_records().values():
            if record.diagnoses and record.catalog != self._basis(record.number):
                self._diagnose(record, [one.crash for one in record.diagnoses if one.crash])

    def _read_since(self, cursor: str) -> None:
        place = self.place
        since = (datetime.fromisoformat(cursor.removesuffix("Z")) - _OVERLAP).strftime(_TIME)
        listed = self._github.issues(self.full_name, since, place.list_etag)
        if listed is None:
            return
        self._take_all(
            issue
            for issue in listed.issues
            if issue.state == "open" or issue.number in self.records or issue.updated_at >= place.first_run
        )
        place.open_numbers -= {issue.number for issue in listed.issues}
        place.open_numbers |= {issue.number for issue in listed.issues if issue.state == "open"}
        place.cursor = max([cursor, *(issue.updated_at for issue in listed.issues)])
        # An ETag belongs to one URL, and the cursor is part of the next one.
        place.list_etag = listed.etag if place.cursor == cursor else ""

    def _survey(self, published: Callable[[], set[int]]) -> None:
        """Read the open issues, and ask after those that have dropped out of that list."""
        place = self.place
        listed = self._github.issues(self.full_name, etag=place.list_etag if place.cursor is None else "")
        if listed is None:
            return
        self._take_all(listed.issues)
        place.open_numbers = {issue.number for issue in listed.issues}
        reported = {one.number for one in self.records.values() if one.diagnoses and one.is_open}
        for number in sorted((reported | (published() - self.records.keys())) - place.open_numbers):
            self.read_issue(number)
        place.surplus, place.surveyed_at = self._surplus(), self._github.clock.now()
        if place.cursor is None:
            place.cursor = max((issue.updated_at for issue in listed.issues), default="") or None
            place.list_etag = "" if place.cursor else listed.etag

    def _surplus(self) -> int:
        counted = self.place.repository.open_issues_count if self.place.repository else 0
        return len(self.place.open_numbers) - counted

    def _take_all(self, issues: Iterable[Issue]) -> None:
        """Take the changed ones. One that GitHub fails on does not hold up the others, only the cursor."""
        outages: list[GitHubError] = []
        for issue in issues:
            known = self.records.get(issue.number)
            if issue.pull_request is not None or (known and known.stamp == _stamp(issue)):
                continue
            try:
                self._take(issue)
            except GitHubError as error:
                outages.append(error)
                if not error.is_outage or len(outages) == _OUTAGES_PER_PASS:
                    raise
        if outages:
            raise outages[0]

    def _take(self, issue: Issue) -> None:
        try:
            comments = self._github.comments(self.full_name, issue.number) if issue.comments != 0 else []
        except GitHubError as error:
            if not error.is_gone:
                raise
            return self._forget(issue.number)
        try:
            posted = crashes_in(issue, comments)
        except Exception:
            # Anyone can write an issue: one that trips the reader must not stop the watcher for good.
            _log.exception("A fault in crashlab: cannot read %s#%d.", self.place.name, issue.number)
            posted = []
        record = msgspec.structs.replace(
            self.records.get(issue.number) or IssueRecord(issue.number),
            stamp=_stamp(issue),
            checked_at=self._github.clock.now(),
            title=cleaned(issue.title),
            url=issue.html_url,
            is_open=issue.state == "open",
            locked=issue.locked,
            is_gone=False,
            sources=tuple(one.url or issue.html_url for one in posted),
            by_reporter=tuple(one.by_reporter for one in posted),
            has_marked_comment=any(comment.is_marked for comment in comments),
        )
        return self._diagnose(record, [one.crash for one in posted])

    def _diagnose(self, record: IssueRecord, crashes: Sequence[Crash]) -> None:
        diagnoses = tuple(diagnose_crashes(crashes, catalog=self._catalog, releases=self._releases))
        if conclusion := self._conclusions.get(record.number):
            diagnoses = tuple(map(conclusion.applied_to, diagnoses))
        if diagnoses != record.diagnoses:
            self.changed.add(record.number)
        record.diagnoses, record.catalog = diagnoses, self._basis(record.number)
        self.save(record)

    def _basis(self, number: int) -> str:
        """What an issue's diagnoses are made from, beside its crashes."""
        basis = f"{__version__}/{self._catalog.version}"
        if self._releases:
            basis += "/releases"
        if conclusion := self._conclusions.get(number):
            basis += f"/{hashlib.sha256(msgspec.json.encode(conclusion)).hexdigest()[:20]}"
        return basis

    def _forget(self, number: int, *, keep_comment: bool = True) -> None:
        known = self.records.get(number) or IssueRecord(number)
        if known.diagnoses:
            self.changed.add(number)
        self.save(IssueRecord(number, is_gone=True, comment_id=known.comment_id if keep_comment else None))


def _stamp(issue: Issue) -> str:
    """With our release in it, so that after an upgrade the next survey reads the open issues anew."""
    return hashlib.sha256(ascii((__version__, issue)).encode()).hexdigest()[:20]
