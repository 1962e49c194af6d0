"""The few statements that every event needs, run on the driver's own cursor.

SQLAlchemy takes several times as long as SQLite does for each, and a sender waits for them all.
They are written with `?` for each parameter, in the SQL that SQLite and PostgreSQL share.
"""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import cache
from typing import Any

import sqlalchemy as sa

ROWS_AT_ONCE = 1000
"""A statement takes only so many parameters."""


def run(connection: sa.Connection, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """The rows, if any, as tuples. Raises the errors that SQLAlchemy would, by which an outage is known."""
    if connection.dialect.name != "sqlite":
        statement = statement.replace("?", "%s")
    failure = connection.dialect.loaded_dbapi.Error
    try:
        cursor = connection.connection.cursor()
        cursor.execute(statement, parameters)
        return list(cursor.fetchall()) if cursor.description else []
    except failure as error:
        raise sa.exc.DBAPIError.instance(None, None, error, failure) from error


def over(connection: sa.Connection, statement: str, rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Run a statement whose `VALUES {}` are these rows. On PostgreSQL, one for each would cost far more."""
    returned = []
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        values = marks(some, f"({marks(some[0])})")
        returned += run(connection, statement.format(values), [value for row in some for value in row])
    return returned


@contextmanager
def committed_in_one_trip(connection: sa.Connection) -> Iterator[None]:
    """For PostgreSQL. The block's statements go out with the COMMIT, so none of them can return rows."""
    driver: Any = connection.connection.driver_connection
    failure = connection.dialect.loaded_dbapi.Error
    try:
        with driver.pipeline():
            yield
            driver.commit()
    except failure as error:
        raise sa.exc.DBAPIError.instance(None, None, error, failure) from error


def marks(items: Sized, mark: str = "?") -> str:
    """A list of parameters. PostgreSQL takes no empty one."""
    return ", ".join([mark] * len(items)) or "NULL"


@cache
def adding_to(counts: sa.Table) -> str:
    """For `over`: an INSERT of all columns, which adds to the numbers of a row that is there already.

    No two of the new rows may have the same key.
    """
    names = [column.name for column in counts.c]
    key = [column.name for column in counts.primary_key]
    totals = [f"{name} = {counts.name}.{name} + excluded.{name}" for name in names if name not in key]
    return (
        f"INSERT INTO {counts.name} ({', '.join(names)}) VALUES {{}}"
        f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {', '.join(totals)}"
    )
