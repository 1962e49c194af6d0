"""What the SQLite and PostgreSQL stores have in common: tables of rows, known by their keys."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

from crashlab.model import InputError

_Result = TypeVar("_Result")
Table = Literal["checkpoints", "blobs", "writes"]
Row = dict[str, Any]
"""Columns by name. A write's value is `blob` in both databases."""

KEYS: dict[Table, tuple[str, ...]] = {
    "checkpoints": ("thread_id", "checkpoint_ns", "checkpoint_id"),
    "blobs": ("thread_id", "checkpoint_ns", "channel", "version"),
    "writes": ("thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx"),
}
_SPAN_CHECKPOINTS = 2000


class Span(NamedTuple):
    """A run of whole threads, as an SQL condition. Each is read in a short transaction of its own."""

    condition: str
    parameters: tuple[str, ...]


class Store(ABC):
    """A LangGraph store. Queries are valid inside `read` and `transaction`, and use `?` for parameters."""

    kind: ClassVar[str]
    name: str
    """How to show the store. It holds no password."""
    arguments: str
    """How to name the store in a command."""
    identity: str
    """The same for every way to spell this store."""
    tables: dict[Table, str]
    columns: dict[Table, dict[str, str]]
    """For each table, the SQL that reads each column."""
    is_shallow = False
    """Whether it keeps only each thread's last checkpoint."""
    notes: tuple[str, ...] = ()
    """What lies beside the store and is not read."""

    @abstractmethod
    def read(self, work: Callable[[], _Result]) -> _Result:
        """Run `work` on one consistent, read-only view. It may be run more than once."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """Change the store, all or nothing. Rows selected inside stay as they are until it ends."""

    @abstractmethod
    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterable[tuple[Any, ...]]:
        """Yield rows without holding them all. No other query may run until the last one."""

    @abstractmethod
    def scan(self, table: Table, span: Span) -> Iterable[tuple[Any, ...]]:
        """Stream a table. Every row starts with its thread and namespace, and then has:

        checkpoints, in order: id, parent id, encoding, bytes, metadata bytes
        blobs: channel, version, encoding, bytes
        writes that have a value: checkpoint id, task id, index, channel, encoding, bytes
        """

    @abstractmethod
    def close(self) -> None: ...

    def same(self, table: Table, one: Row | None, other: Row | None) -> bool:
        return one == other

    def column(self, table: Table, name: str) -> str:
        """The quoted name of a column."""
        return quoted(name)

    def lock_clause(self) -> str:
        return ""

    def count_checkpoints(self, thread: str | None) -> int:
        condition, parameters = _thread_span(thread) if thread is not None else ("1 = 1", ())
        sql = f"SELECT count(*) FROM {self.tables['checkpoints']} WHERE {condition}"
        return int(self.read(lambda: self.query(sql, parameters))[0][0])

    def spans(self, thread: str | None) -> Iterator[Span]:
        if thread is not None:
            yield _thread_span(thread)
            return
        rest: Span | None = Span("1 = 1", ())
        while rest:
            span, rest = self._split(rest)
            yield span

    def _split(self, rest: Span) -> tuple[Span, Span | None]:
        sql = (
            f"SELECT thread_id FROM {self.tables['checkpoints']} WHERE {rest.condition}"
            f" ORDER BY thread_id LIMIT 1 OFFSET {_SPAN_CHECKPOINTS}"
        )
        if not (found := self.read(lambda: self.query(sql, rest.parameters))):
            return rest, None
        first = Span(f"{rest.condition} AND thread_id <= ?", (*rest.parameters, *found[0]))
        return first, Span("thread_id > ?", found[0])

    def key_of(self, table: Table, row: Mapping[str, Any]) -> Row:
        return {name: row[name] for name in KEYS[table] if name in self.columns[table]}

    def select(self, table: Table, where: Mapping[str, Any]) -> list[Row]:
        condition, parameters = self._where(table, where)
        columns = self.columns[table]
        sql = f"SELECT {', '.join(columns.values())} FROM {self.tables[table]} WHERE {condition}"
        return [
            dict(zip(columns, row, strict=True)) for row in self.query(sql + self.lock_clause(), parameters)
        ]

    def get(self, table: Table, key: Mapping[str, Any]) -> Row | None:
        return next(iter(self.select(table, self.key_of(table, key))), None)

    def replace(self, table: Table, before: Row | None, after: Row | None) -> None:
        """Insert, update or delete one row."""
        name = self.tables[table]
        if before is None:
            if after is not None:
                columns = ", ".join(self.column(table, column) for column in after)
                marks = ", ".join("?" * len(after))
                self.query(f"INSERT INTO {name} ({columns}) VALUES ({marks})", [*after.values()])
            return
        condition, key = self._where(table, self.key_of(table, before))
        if after is None:
            self.query(f"DELETE FROM {name} WHERE {condition}", key)
        elif changed := {column: value for column, value in after.items() if value != before[column]}:
            assignments = ", ".join(f"{self.column(table, column)} = ?" for column in changed)
            self.query(f"UPDATE {name} SET {assignments} WHERE {condition}", [*changed.values(), *key])

    def extent(self, thread: str) -> tuple[str, int, int]:
        """A thread's newest checkpoint id and its numbers of checkpoints and writes. Any run changes them."""
        source = f"FROM {self.tables['checkpoints']} WHERE thread_id = ?"
        [(newest, count)] = self.query(f"SELECT max({self.checkpoint_id()}), count(*) {source}", [thread])
        [(writes,)] = self.query(
            f"SELECT count(*) FROM {self.tables['writes']} WHERE thread_id = ?", [thread]
        )
        return newest or "", count, writes

    def checkpoint_id(self) -> str:
        """The SQL for a checkpoint's id."""
        return "checkpoint_id"

    def _where(self, table: Table, where: Mapping[str, Any]) -> tuple[str, list[Any]]:
        return " AND ".join(f"{self.column(table, name)} = ?" for name in where), list(where.values())

    def _require(self, table: Table, needed: Iterable[str]) -> None:
        if absent := [name for name in needed if name not in self.columns[table]]:
            raise unknown_schema(self.name, f"table {self.tables[table]} has no column {', '.join(absent)}")


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def unknown_schema(store: str, reason: str) -> InputError:
    return InputError(
        f"{store} has a schema that this crashlab does not know: {reason}.",
        "It reads the stores of langgraph-checkpoint 2.0 to 4. For a newer one, upgrade crashlab.",
    )


def _thread_span(thread: str) -> Span:
    return Span("thread_id = ?", (thread,))
