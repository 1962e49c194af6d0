"""Connections, transactions and migrations, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from crashlab.model import InputError, cleaned

from . import direct

OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
"""Errors that say nothing about the request: the database is away, locked or full."""

HEAD = "0003"
VERSION_TABLE = "crashlab_schema"
_MIGRATION_LOCK = int.from_bytes(b"crashlab", "big")
_BUSY_SECONDS = 30
# Without these, a database host that vanishes holds a connection for a quarter of an hour.
_POSTGRES_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


class Database:
    """The monitor's database, migrated to this release's schema."""

    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url, pool_pre_ping=not self.is_sqlite, pool_size=5, max_overflow=10, hide_parameters=True
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", partial(_prepare_sqlite, _BUSY_SECONDS))
        self._impatient: sa.Connection | None = None

    @classmethod
    def open(cls, location: str | Path) -> "Database":
        """Open a database URL or a SQLite file, creating and upgrading its tables as needed."""
        try:
            database = cls(_parse(location))
            database._migrate()
        except ImportError as error:
            raise InputError(
                "The PostgreSQL driver is not installed.", "Install crashlab with its `postgres` extra."
            ) from error
        except (sa.exc.DBAPIError, OSError) as error:
            raise InputError(
                f"Cannot open the database {cleaned(str(location))}: {describe(error)}",
                "Check CRASHLAB_DATABASE_URL, or for SQLite the folder in CRASHLAB_DATA.",
            ) from error
        return database

    def read(self) -> AbstractContextManager[sa.Connection]:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that is on disk when the block ends."""
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # A transaction that reads first cannot wait for the write lock later; it fails at once.
                direct.run(connection, "BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def write_now(self) -> Iterator[sa.Connection]:
        """As `write`, but one of OUTAGES is raised at once if SQLite has another writer. For one thread."""
        if self._impatient is None:
            engine = sa.create_engine(self.url, poolclass=sa.NullPool, hide_parameters=True)
            sa.event.listen(engine, "connect", partial(_prepare_sqlite, 0))
            self._impatient = engine.connect()
        with self._impatient.begin():
            direct.run(self._impatient, "BEGIN IMMEDIATE")
            yield self._impatient

    def close(self) -> None:
        if self._impatient is not None:
            self._impatient.close()
        self.engine.dispose()

    def _migrate(self) -> None:
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            found = None
            if sa.inspect(connection).has_table(VERSION_TABLE):
                found = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
            if found is not None and found > HEAD:
                raise InputError(
                    f"The database has schema {found}, from a newer crashlab; this one reads up to {HEAD}.",
                    "Upgrade crashlab, or restore a backup from before the upgrade.",
                )
            if found != HEAD:
                from alembic import command, config

                settings = config.Config(
                    attributes={"connection": connection, "version_table": VERSION_TABLE}
                )
                folder = str(Path(__file__).with_name("migrations"))
                settings.set_main_option("script_location", folder.replace("%", "%%"))
                command.upgrade(settings, HEAD)


def upsert(dialect: str, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that offers ON CONFLICT."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def describe(error: BaseException) -> str:
    """The driver's reason for an error, on one line and without the statement."""
    return cleaned(str(getattr(error, "orig", error)).partition("\n")[0])


def _parse(location: str | Path) -> sa.URL:
    unusable = InputError(
        "CRASHLAB_DATABASE_URL is not a PostgreSQL URL or the URL of a SQLite file.",
        "Write it as postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH, or unset it.",
    )
    try:
        url = (
            sa.make_url(location)
            if isinstance(location, str)
            else sa.URL.create("sqlite", database=str(location))
        )
    except (sa.exc.ArgumentError, ValueError) as error:
        raise unusable from error
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query})
    if url.get_backend_name() != "sqlite" or not url.database or url.database == ":memory:":
        raise unusable
    file = Path(url.database).absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    # Tracebacks show source code and data, so other users of the machine get no access.
    if not file.exists():
        os.close(os.open(file, os.O_CREAT | os.O_WRONLY, 0o600))
    return sa.URL.create("sqlite", database=str(file))


def _prepare_sqlite(busy_seconds: int, connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None
    connection.execute(f"PRAGMA busy_timeout = {busy_seconds * 1000}")
    deadline = time.monotonic() + busy_seconds
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # The switch to WAL ignores the busy timeout when two processes attempt it together.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
