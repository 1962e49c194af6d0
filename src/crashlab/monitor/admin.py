"""Projects and tokens, as the command line manages them. No server needs to be running."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import sqlalchemy as sa

from . import settings
from .store import access, projects
from .store.database import Database
from .store.documents import claim, shared_value

_FIRST_PROJECT = "default"


def create_project(name: str) -> dict[str, Any]:
    """A new project, with its DSN and a token that reaches only it."""
    with transaction() as connection:
        project_id = projects.create(connection, name)
        token = access.issue(connection, "access", "created with the project", project_id)
        dsn = _new_dsn(connection, project_id, "created with the project")
    return {"id": project_id, "name": name.strip(), "dsn": dsn, "token": token}


def list_projects() -> list[dict[str, Any]]:
    with transaction() as connection:
        return [
            {
                "id": project.id,
                "name": project.name,
                "score": project.health.score if project.health else None,
                "open_groups": projects.group_totals(connection, project.id).get("open", 0),
            }
            for project in projects.visible(connection)
        ]


def create_token(name: str, project: str | None) -> str:
    with transaction() as connection:
        project_id = None if project is None else projects.named(connection, project)
        return access.issue(connection, "access", name, project_id)


def create_dsn(name: str, project: str) -> str:
    with transaction() as connection:
        return _new_dsn(connection, projects.named(connection, project), name)


def list_tokens() -> list[dict[str, Any]]:
    with transaction() as connection:
        return access.list_tokens(connection)


def revoke_token(token_id: int) -> None:
    with transaction() as connection:
        access.revoke(connection, token_id)


def first_start(connection: sa.Connection) -> tuple[str | None, str | None]:
    """On the very first start: a DSN, unless there are projects already, and a token for signing in."""
    if not claim(connection, "first-start"):
        return None, None
    dsn = None
    if not projects.visible(connection):
        dsn = _new_dsn(connection, projects.create(connection, _FIRST_PROJECT), "first start")
    return dsn, access.issue(connection, "access", "first start", None)


def _new_dsn(connection: sa.Connection, project_id: int, name: str) -> str:
    address = (
        settings.public_address()
        or shared_value(connection, "address", str)
        or f"http://{settings.DEFAULT_HOST}:{settings.DEFAULT_PORT}"
    )
    return settings.dsn(address, access.issue(connection, "dsn", name, project_id), project_id)


def opened() -> AbstractContextManager[Database]:
    return closing(Database.open(settings.database_location()))


@contextmanager
def transaction() -> Iterator[sa.Connection]:
    with opened() as database, database.write() as connection:
        yield connection
