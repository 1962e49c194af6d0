"""From what the user typed to a store."""

import os
import re
from importlib.util import find_spec

from crashlab.model import InputError

from .sqlite import SqliteStore
from .store import Store

_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://", re.IGNORECASE)
_KEYWORDS = re.compile(r"(?:\w+\s*=.*\s)?(?:host|hostaddr|dbname|service|password)\s*=")


def open_store(location: str, schema: str | None = None, *, to_change: bool = False) -> Store:
    """Open a SQLite path, a PostgreSQL URL or a libpq connection string. Nothing is created."""
    url = _SCHEME.match(location.strip())
    scheme = url[1].lower() if url else None
    if scheme in ("postgres", "postgresql") or (not url and _KEYWORDS.match(location)):
        return _open_postgres(location.strip(), schema)
    if url and scheme == "sqlite":
        location = location.strip()[url.end() :].removeprefix("/")
    elif url or (re.search(r":.+@", location) and not os.path.lexists(location)):
        raise InputError(
            f"crashlab cannot read {f'{scheme}:// stores' if url else 'this kind of address'}.",
            "Give the path of a SQLite file, or a URL that starts with postgresql://.",
        )
    if schema is not None:
        raise InputError("A SQLite file has no schemas.", "Leave out --schema.")
    return SqliteStore(location, to_change=to_change)


def _open_postgres(url: str, schema: str | None) -> Store:
    try:
        from .postgres import PostgresStore
    except ImportError as error:
        problem = "cannot load libpq" if find_spec("psycopg") else "is not installed"
        raise InputError(
            f"Reading PostgreSQL needs psycopg, which {problem}.",
            'Install crashlab with its postgres extra, or run: pip install "psycopg[binary]"',
        ) from error
    return PostgresStore(url, schema)
