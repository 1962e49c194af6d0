"""The store of `SqliteSaver`: each checkpoint is one packed value."""

import os
import shlex
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from crashlab.model import InputError

from .store import KEYS, Span, Store, Table, quoted

_Result = TypeVar("_Result")
_MAGIC = b"SQLite format 3\0"
_WAL_FLAG = 18
_LOCK_WAIT_SECONDS = 5.0
_MOST_UNLOCKED_READS = 3
_GIVE_A_STORE = "Give the file that the app passes to SqliteSaver, or a postgresql:// URL."
_SCANS: dict[Table, str] = {
    "checkpoints": "SELECT thread_id, checkpoint_ns, checkpoint_id, parent_checkpoint_id, type,"
    " CAST(coalesce(checkpoint, '') AS BLOB), CAST(metadata AS BLOB) FROM checkpoints WHERE {}"
    " ORDER BY thread_id, checkpoint_ns, checkpoint_id",
    "writes": "SELECT thread_id, checkpoint_ns, checkpoint_id, task_id, idx, channel, type,"
    " CAST(coalesce(value, '') AS BLOB) FROM writes WHERE {} AND type IS NOT 'null'",
}


class SqliteStore(Store):
    kind = "sqlite"

    def __init__(self, path: str, *, to_change: bool) -> None:
        self.name = path
        self.arguments = shlex.quote(path)
        # SQLite keeps the -wal file beside the real file, not beside a link to it.
        self._path = Path(os.path.realpath(Path(path).expanduser()))
        self.identity = self._path.as_uri()
        self.tables = {"checkpoints": "checkpoints", "writes": "writes"}
        self._connection: sqlite3.Connection
        if to_change and self._beside("-journal").exists():
            # Only a writer can roll back the transaction of one that was killed.
            with self.transaction():
                pass
        self.read(self._read_schema)

    def _read_schema(self) -> None:
        self.columns = {}
        for table in self.tables:
            names = [row[1] for row in self.query(f"PRAGMA table_info({table})")]
            self.columns[table] = {"blob" if name == "value" else name: quoted(name) for name in names}
        if "thread_id" not in self.columns["checkpoints"]:
            raise InputError(f"{self.name} is a SQLite database with no LangGraph tables.", _GIVE_A_STORE)
        values = ("parent_checkpoint_id", "type", "checkpoint", "metadata")
        self._require("checkpoints", (*KEYS["checkpoints"], *values))
        self._require("writes", (*KEYS["writes"], "channel", "type", "blob"))

    def read(self, work: Callable[[], _Result]) -> _Result:
        with self._errors_explained():
            disturbed = 0
            while True:
                state = self._file_state()
                # A writer that keeps coming back will also clear away the files that a locking reader leaves.
                options = self._reading_options() if disturbed < _MOST_UNLOCKED_READS else "mode=ro"
                disturbed += 1
                locks = options == "mode=ro"
                try:
                    with closing(self._connect(options)) as self._connection:
                        if "vfs" in options:
                            self._connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                        self._connection.execute("BEGIN")
                        result = work()
                except sqlite3.DatabaseError:
                    if locks or state == self._file_state():
                        raise
                else:
                    # Without locks, a writer that arrived meanwhile could have shown us half its work.
                    if locks or state == self._file_state():
                        return result

    def _reading_options(self) -> str:
        """How to open the file. Even a read-only connection creates the files that WAL mode lacks."""
        with self._path.open("rb") as file:
            header = file.read(100)
        if not header.startswith(_MAGIC):
            what = (
                "is not a SQLite database" if header else "is empty, so it is not a database of checkpoints"
            )
            raise InputError(f"{self.name} {what}.", _GIVE_A_STORE)
        log, index = self._beside("-wal"), self._beside("-shm")
        if header[_WAL_FLAG : _WAL_FLAG + 1] != b"\x02" or (log.exists() and index.exists()):
            return "mode=ro"
        if not log.exists():
            return "immutable=1"
        # A log without its index was copied here, or belongs to a writer that has locked everyone out.
        try:
            with closing(self._connect("mode=ro&readonly_shm=1")) as probe:
                probe.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if "locked" in str(error):
                raise
        unlocked = f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none"
        return unlocked if log.stat().st_size else "immutable=1"

    def _file_state(self) -> list[tuple[int, int] | None]:
        states: list[tuple[int, int] | None] = []
        for path in (self._path, self._beside("-wal")):
            try:
                status = path.stat()
                states.append((status.st_mtime_ns, status.st_size))
            except FileNotFoundError:
                states.append(None)
        return states

    def _beside(self, suffix: str) -> Path:
        return Path(f"{self._path}{suffix}")

    def _connect(self, options: str) -> sqlite3.Connection:
        uri = f"{self.identity}?{options}"
        return sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._errors_explained(), closing(self._connect("mode=rw")) as self._connection:
            self._connection.execute("PRAGMA synchronous = FULL")
            self._connection.execute("BEGIN IMMEDIATE")
            yield
            self._connection.execute("COMMIT")

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterable[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters)

    def scan(self, table: Table, span: Span) -> Iterable[tuple[Any, ...]]:
        return self.stream(_SCANS[table].format(span.condition), span.parameters)

    def column(self, table: Table, name: str) -> str:
        return self.columns[table].get(name, quoted(name))

    def close(self) -> None:
        """No connection outlives a read or a transaction."""

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(f"{self.name} does not exist.", _GIVE_A_STORE) from error
        except IsADirectoryError as error:
            raise InputError(f"{self.name} is a folder, not a database.", _GIVE_A_STORE) from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.", _GIVE_A_STORE) from error
        except (sqlite3.DatabaseError, UnicodeError) as error:
            raise self._explained(str(error)) from error

    def _explained(self, error: str) -> InputError:
        if "locked" in error:
            return InputError(
                f"{self.name} is locked by another program.", "Let it finish or stop it, then try again."
            )
        if "malformed" in error or "not a database" in error:
            return InputError(
                f"The SQLite file {self.name} is itself damaged or incomplete: {error}.",
                "Copy it again with its -wal file, or rebuild it with the .recover command of sqlite3.",
            )
        if "readonly" in error and self._beside("-journal").exists():
            return InputError(
                f"{self.name} has an unfinished transaction, left by a program that was killed.",
                f"Let SQLite roll it back, then try again: sqlite3 {self.arguments} 'PRAGMA quick_check'",
            )
        return InputError(
            f"Cannot use {self.name}: {error}.",
            "Check the permissions of the file and its folder, and the disk.",
        )
