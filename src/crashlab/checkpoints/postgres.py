"""The store of `PostgresSaver`: a checkpoint is JSON that names a blob for each of its channels."""

import json
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar, cast
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from crashlab.model import InputError

from .store import KEYS, Row, Span, Store, Table, quoted, unknown_schema

_Result = TypeVar("_Result")
_NAMES: dict[Table, str] = {
    "checkpoints": "checkpoints",
    "blobs": "checkpoint_blobs",
    "writes": "checkpoint_writes",
}
_NEWEST_MIGRATION = 9
_CONNECT_SECONDS = 10
_ROWS_AT_ONCE = 16
_SCHEMAS = """
    SELECT n.nspname::text, pg_table_is_visible(c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = 'checkpoint_blobs' AND c.relkind IN ('r', 'p') ORDER BY 1"""
_COLUMNS = """
    SELECT attname::text, atttypid::regtype::text FROM pg_attribute
    WHERE attrelid = to_regclass(?) AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    ORDER BY attnum"""
_ESCAPE_ADVICE = "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with @ / % # ? percent-encoded."


class PostgresStore(Store):
    kind = "postgresql"

    def __init__(self, url: str, schema: str | None) -> None:
        settings = _settings(url)
        self._passwords = [str(settings[key]) for key in ("password", "sslpassword") if settings.get(key)]
        self.name = _without_password(settings)
        self._locking = False
        self._streams: ExitStack
        settings = {"connect_timeout": _CONNECT_SECONDS, "application_name": "crashlab", **settings}
        settings["client_encoding"] = "utf8"
        try:
            # Prepared statements do not survive a pooler in transaction mode.
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **settings)
        except (psycopg.Error, UnicodeError) as error:
            raise InputError(
                f"Cannot connect to {self.name}: {self._said(error)}.",
                "Check that the server is running, and the host, port, database, user and password.",
            ) from None
        try:
            self.read(lambda: self._read_schema(schema))
        except InputError:
            self.close()
            raise

    def _read_schema(self, wanted: str | None) -> None:
        schema = self._choose_schema(wanted)
        server = self._connection.info
        self.identity = f"postgresql://{server.host}:{server.port}/{server.dbname}/{schema}"
        self.arguments = shlex.quote(self.name)
        if schema != "public":
            self.arguments += f" --schema {shlex.quote(schema)}"
        self.tables = {table: f"{quoted(schema)}.{name}" for table, name in _NAMES.items()}
        types = {table: dict(self.query(_COLUMNS, [name])) for table, name in self.tables.items()}
        # Whatever is not bytes or a whole number travels as text, so that a backup can hold any added column.
        self.columns = {
            table: {
                name: quoted(name) + ("" if kind in ("bytea", "integer") else "::text")
                for name, kind in columns.items()
            }
            for table, columns in types.items()
        }
        migrations = f"{quoted(schema)}.checkpoint_migrations"
        if self.query(_COLUMNS, [migrations]):
            [(newest,)] = self.query(f"SELECT coalesce(max(v), 0) FROM {migrations}")
            if newest > _NEWEST_MIGRATION:
                reason = f"it is at migration {newest}, newer than {_NEWEST_MIGRATION}"
                raise unknown_schema(self.name, reason)
        # ShallowPostgresSaver keeps one checkpoint a thread, so its keys have no ids or versions.
        self.is_shallow = "checkpoint_id" not in types["checkpoints"] and "version" not in types["blobs"]
        history = () if self.is_shallow else ("checkpoint_id", "parent_checkpoint_id")
        self._require("checkpoints", ("thread_id", "checkpoint_ns", "checkpoint", "metadata", *history))
        self._require("blobs", (*KEYS["blobs"][: 3 if self.is_shallow else 4], "type", "blob"))
        self._require("writes", (*KEYS["writes"], "channel", "type", "blob"))

    def _choose_schema(self, wanted: str | None) -> str:
        schemas = dict(self.query(_SCHEMAS))
        listed = ", ".join(schemas)
        if not schemas or (wanted is not None and wanted not in schemas):
            raise InputError(
                f"{self.name} holds no LangGraph tables{f' in schema {wanted}' if wanted else ''}.",
                f"They are in: {listed}."
                if schemas
                else "Give the database that the app gives PostgresSaver.",
            )
        if wanted is not None:
            return wanted
        chosen = [name for name, on_search_path in schemas.items() if on_search_path] or list(schemas)
        if len(chosen) > 1:
            raise InputError(
                f"{self.name} has LangGraph tables in several schemas: {listed}.", "Choose one with --schema."
            )
        self.notes = tuple(
            f"Schema {name} also holds checkpoints. Check it with --schema."
            for name in schemas
            if name != chosen[0]
        )
        return str(chosen[0])

    def read(self, work: Callable[[], _Result]) -> _Result:
        with self._transaction("ISOLATION LEVEL REPEATABLE READ, READ ONLY"):
            return work()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._transaction("ISOLATION LEVEL READ COMMITTED"):
            self._locking = True
            try:
                yield
            finally:
                self._locking = False

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        try:
            # A stream that is left half read holds the connection, so it must end before the transaction.
            with self._connection.transaction(), ExitStack() as self._streams:
                self._connection.execute(f"SET TRANSACTION {mode}; SET LOCAL lock_timeout = '5s'")
                yield
        except psycopg.errors.LockNotAvailable:
            raise InputError(
                f"{self.name} is locked by another session.", "Let it finish, then try again."
            ) from None
        except psycopg.Error as error:
            raise InputError(
                f"Cannot use {self.name}: {self._said(error)}.",
                "Check the server, and this user's rights on the checkpoint tables.",
            ) from None

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        cursor = self._connection.execute(_with_marks(sql), parameters, binary=True)
        return cursor.fetchall() if cursor.description else []

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterable[tuple[Any, ...]]:
        chunked = hasattr(psycopg, "capabilities") and psycopg.capabilities.has_stream_chunked()
        size: dict[str, Any] = {"size": _ROWS_AT_ONCE} if chunked else {}
        rows: Any = self._connection.cursor().stream(_with_marks(sql), parameters, binary=True, **size)
        self._streams.callback(rows.close)
        return cast(Iterable[tuple[Any, ...]], rows)

    def scan(self, table: Table, span: Span) -> Iterable[tuple[Any, ...]]:
        rest = ""
        if table == "checkpoints":
            parent = "NULL::text" if self.is_shallow else "parent_checkpoint_id::text"
            # Old savers repeat every write in the metadata, which the server has already checked.
            columns = (
                f"{self.checkpoint_id()}, {parent}, 'jsonb', convert_to(checkpoint::text, 'UTF8'),"
                " CASE jsonb_typeof(metadata) WHEN 'object'"
                " THEN convert_to((metadata - 'writes')::text, 'UTF8') END"
            )
            rest = f" ORDER BY t.thread_id, checkpoint_ns{'' if self.is_shallow else ', checkpoint_id'}"
        elif table == "blobs":
            current = (
                f"(SELECT checkpoint -> 'channel_versions' ->> t.channel FROM {self.tables['checkpoints']} c"
                " WHERE (c.thread_id, c.checkpoint_ns) = (t.thread_id, t.checkpoint_ns))"
            )
            columns = f"channel, {current if self.is_shallow else 'version'}, type, coalesce(blob, '')"
        else:
            columns = "checkpoint_id::text, task_id::text, idx, channel, type, coalesce(blob, '')"
            rest = " AND type IS DISTINCT FROM 'null'"
        source = f"{self.tables[table]} t WHERE {span.condition}{rest}"
        return self.stream(f"SELECT thread_id::text, checkpoint_ns, {columns} FROM {source}", span.parameters)

    def checkpoint_id(self) -> str:
        return "checkpoint ->> 'id'" if self.is_shallow else "checkpoint_id::text"

    def lock_clause(self) -> str:
        return " FOR UPDATE" if self._locking else ""

    def same(self, table: Table, one: Row | None, other: Row | None) -> bool:
        if table == "checkpoints" and one and other:
            # The server stores JSON in an order and a spacing of its own.
            one, other = ({**row, "checkpoint": json.loads(row["checkpoint"])} for row in (one, other))
        return one == other

    def close(self) -> None:
        self._connection.close()

    def _said(self, error: Exception) -> str:
        text = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
        for password in self._passwords:
            text = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "[redacted]", text)
        return text


def _settings(url: str) -> dict[str, Any]:
    """Parse the URL. Errors never quote it: with a stray @ or / in it, any part could be the password."""
    url = re.sub(r"^postgres(?:ql)?(?:\+\w+)?://", "postgresql://", url, flags=re.IGNORECASE)
    try:
        settings: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise InputError("The PostgreSQL URL cannot be parsed.", _ESCAPE_ADVICE) from None
    misplaced = any("@" in str(settings.get(key, "")) for key in ("host", "port", "dbname"))
    if misplaced or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
        raise InputError("The PostgreSQL URL cannot be parsed.", _ESCAPE_ADVICE)
    return settings


def _without_password(settings: dict[str, Any]) -> str:
    user, host, port, database = (
        quote(settings.get(key, ""), ",") for key in ("user", "host", "port", "dbname")
    )
    return f"postgresql://{user and user + '@'}{host}{port and ':' + port}/{database}"


def _with_marks(sql: str) -> bytes:
    """Turn each `?` outside a quoted name into psycopg's placeholder."""
    marked = re.sub(r'("[^"]*")|\?', lambda found: found[1] or "%s", sql.replace("%", "%%"))
    return marked.encode()
