"""What the watcher remembers between runs. All of it can be rebuilt from GitHub."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from crashlab.model import Diagnosis, InputError
from crashlab.readers.github import Repository
from crashlab.storage import exclusively

FORMAT_VERSION = 1

_Record = TypeVar("_Record")


class HostRecord(Struct):
    paused_until: float = 0
    paused_with_token: bool = True
    """Requests with a token and without one have separate limits."""
    written_at: list[float] = msgspec.field(default_factory=list)
    """When we wrote the comments of the last hour."""
    login: str | None = None
    """The author of our last comment: the only way for an app's token to learn its own name."""


class RepositoryRecord(Struct):
    """Our place in a repository. `name` is as the user gave it, in lower case, whatever it is called now."""

    name: str
    first_run: str
    repository: Repository | None = None
    """None while GitHub does not show it to us."""
    repository_id: int = 0
    repository_etag: str = ""
    cursor: str | None = None
    """The latest `updated_at` that has been dealt with."""
    list_etag: str = ""
    open_numbers: set[int] = msgspec.field(default_factory=set)
    surplus: int = 0
    """How many more open issues we knew than GitHub counted, at the last survey."""
    surveyed_at: float = 0


class IssueRecord(Struct):
    number: int
    stamp: str = ""
    """A digest of the issue as it was last read."""
    checked_at: float = 0
    title: str = ""
    url: str = ""
    is_open: bool = False
    locked: bool = False
    is_gone: bool = False
    diagnoses: tuple[Diagnosis, ...] = ()
    sources: tuple[str, ...] = ()
    by_reporter: tuple[bool, ...] = ()
    catalog: str = ""
    has_marked_comment: bool = False
    comment_id: int | None = None
    comment_body: str | None = None
    """The text that needs no further request: it was written, or it was decided not to write it."""


class WatchState:
    """Records of one API host. Each save is committed at once."""

    def __init__(self, connection: sqlite3.Connection, host: str) -> None:
        self._connection = connection
        self._host = host
        self._issues: dict[str, dict[int, IssueRecord]] = {}
        self.host = next(self._load("", HostRecord), HostRecord())

    def save_host(self) -> None:
        self._save("", 0, self.host)

    def repository(self, name: str) -> RepositoryRecord | None:
        return next(self._load(f"repository:{name}", RepositoryRecord), None)

    def save_repository(self, record: RepositoryRecord) -> None:
        self._save(f"repository:{record.name}", 0, record)

    def issues(self, repository: str) -> dict[int, IssueRecord]:
        if repository not in self._issues:
            self._issues[repository] = {
                record.number: record for record in self._load(f"issues:{repository}", IssueRecord)
            }
        return self._issues[repository]

    def save_issue(self, repository: str, record: IssueRecord) -> None:
        self.issues(repository)[record.number] = record
        self._save(f"issues:{repository}", record.number, record)

    def _load(self, shelf: str, kind: type[_Record]) -> Iterator[_Record]:
        query = "SELECT record FROM records WHERE host = ? AND shelf = ? ORDER BY number"
        rows = self._connection.execute(query, (self._host, shelf)).fetchall()
        return (msgspec.json.decode(record, type=kind) for (record,) in rows)

    def _save(self, shelf: str, number: int, record: Struct) -> None:
        row = (self._host, shelf, number, msgspec.json.encode(record))
        self._connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", row)


@contextmanager
def open_state(folder: Path, host: str, *, discard: bool = False) -> Iterator[WatchState]:
    """The state, held against other watchers of this folder. With `discard`, changes are not kept."""
    path = folder / "state.sqlite3"
    try:
        # It holds the text of private issues.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with exclusively(folder / "lock"), closing(sqlite3.connect(path, isolation_level=None)) as connection:
            _prepare(connection, path)
            if discard:
                connection.execute("BEGIN")
            yield WatchState(connection, host)
    except (OSError, sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise InputError(
            f"Cannot use the watch state in {path}: {error}.",
            "Set CRASHLAB_DATA to a folder that you can write to. A damaged state can be deleted: "
            "the issues are read again, and no comment is repeated.",
        ) from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer crashlab.", "Upgrade crashlab.")
    if version == 0:
        connection.execute(
            "CREATE TABLE IF NOT EXISTS records "
            "(host TEXT, shelf TEXT, number INTEGER, record BLOB, PRIMARY KEY (host, shelf, number))"
        )
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
