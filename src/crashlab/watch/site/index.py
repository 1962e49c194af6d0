"""What the site lists. It is stored with the site, as index.json, so it outlives the watcher's state."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from crashlab.model import Certainty, Diagnosis, Finding, InputError
from crashlab.version import __version__

FORMAT_VERSION = 1


# These become paths and links, and index.json is read back from a place that others may write to.
_RepositoryName = Annotated[str, Meta(pattern=r"^\w[\w-]*/(?!\.\.?$)[\w.-]+$")]
_Slug = Annotated[str, Meta(pattern=r"^\w[\w.-]*$")]


class IssueReport(Struct, frozen=True):
    """The diagnoses of one issue. `repository` is in lower case; `sources` links to each crash's post."""

    repository: str
    number: int
    title: str
    url: str
    is_open: bool
    diagnoses: tuple[Diagnosis, ...]
    sources: tuple[str, ...]


class CrashEntry(Struct, frozen=True):
    """A crash and its best finding, if there is one."""

    fingerprint: str
    headline: str
    count: int
    rule: _Slug | None = None
    cause: str | None = None
    certainty: Certainty | None = None
    derived: _Slug | None = None
    """The key of a cause that has no rule."""

    @property
    def key(self) -> str | None:
        return self.rule or self.derived

    @property
    def is_explained(self) -> bool:
        return self.key is not None and self.certainty != "possible"


class Entry(Struct, frozen=True):
    repository: _RepositoryName
    number: int
    title: str
    url: str
    is_open: bool
    crashes: tuple[CrashEntry, ...]
    digest: str
    updated: str
    """When the report last changed."""

    @property
    def name(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def stem(self) -> str:
        return stem_of(self.repository, self.number)


class Index(Struct, frozen=True):
    version: int
    reports: tuple[Entry, ...] = ()
    files: dict[str, str] = {}
    """For each file, a digest of what it was made from."""


class _Versioned(Struct):
    version: int


class Group(Struct, frozen=True):
    """Issues with one cause or one crash, oldest first. `sample` is the crash of the first."""

    sample: CrashEntry
    entries: list[Entry]
    count: int
    titles: tuple[str, ...]
    """The distinct titles of the best findings, which name each crash's own nodes or packages."""

    @property
    def title(self) -> str:
        return (
            self.titles[0] if len(self.titles) == 1 else str(self.sample.rule).replace("-", " ").capitalize()
        )

    def titled(self, title: str) -> list[Entry]:
        return [entry for entry in self.entries if any(crash.cause == title for crash in entry.crashes)]


def established(diagnosis: Diagnosis) -> Finding | None:
    """The cause of a crash, if it is likely or proven."""
    return next((found for found in diagnosis.findings[:1] if found.certainty != "possible"), None)


def stem_of(repository: str, number: int) -> str:
    return f"reports/{repository}/{number}"


def digest_of(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode([__version__, *values])).hexdigest()[:20]


def read_index(content: bytes | None, address: str) -> Index:
    if content is None:
        return Index(FORMAT_VERSION)
    try:
        if msgspec.json.decode(content, type=_Versioned).version > FORMAT_VERSION:
            raise InputError(f"The site in {address} was written by a newer crashlab.", "Upgrade crashlab.")
        return msgspec.json.decode(content, type=Index)
    except msgspec.DecodeError as error:
        raise InputError(
            f"The index.json in {address} is not that of a crashlab site: {error}.",
            "Give --site a folder or prefix of its own, or delete that file to build the site anew.",
        ) from error


def entry_for(report: IssueReport, previous: Entry | None, now: str) -> Entry:
    digest = digest_of(report)
    if previous and previous.digest == digest:
        return previous
    crashes = tuple(map(_crash_entry, report.diagnoses))
    return Entry(
        report.repository, report.number, report.title, report.url, report.is_open, crashes, digest, now
    )


def _crash_entry(diagnosis: Diagnosis) -> CrashEntry:
    assert diagnosis.crash is not None
    crash = (diagnosis.crash.fingerprint, diagnosis.title, diagnosis.crash.count)
    if not diagnosis.findings or diagnosis.findings[0].engine is None:
        return CrashEntry(*crash)
    best = diagnosis.findings[0]
    return CrashEntry(*crash, best.rule, best.title, best.certainty, None if best.rule else best.key)


def by_cause(entries: Iterable[Entry]) -> list[Group]:
    return _grouped(entries, lambda crash: crash.key if crash.is_explained else None)


def unexplained(entries: Iterable[Entry]) -> list[Group]:
    """The crashes without a likely or proven cause: the unknown, and the undecided."""
    return _grouped(entries, lambda crash: None if crash.is_explained else crash.fingerprint)


def _grouped(entries: Iterable[Entry], key_of: Callable[[CrashEntry], str | None]) -> list[Group]:
    members: dict[str, list[tuple[Entry, CrashEntry]]] = defaultdict(list)
    for entry in entries:
        for crash in entry.crashes:
            if (key := key_of(crash)) is not None:
                members[key].append((entry, crash))
    groups = [
        Group(
            pairs[0][1],
            list({entry.name: entry for entry, _ in pairs}.values()),
            sum(crash.count for _, crash in pairs),
            tuple({crash.cause: None for _, crash in pairs if crash.cause}),
        )
        for pairs in members.values()
    ]
    return sorted(groups, key=lambda group: (-len(group.entries), -group.count))
