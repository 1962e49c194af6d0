"""Who may do what: tokens, the keys in DSNs, and browser sessions. Only digests are stored."""

import hashlib
import secrets
import time
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from crashlab.model import InputError, cleaned

from . import direct
from .schema import DAY, projects, sessions, tokens

Kind = Literal["access", "dsn"]
SESSION_SECONDS = 14 * DAY
_VALID = sa.select(tokens.c.id, tokens.c.project_id).where(tokens.c.revoked_at.is_(None))


class Grant(NamedTuple):
    """What a token opens: one project, or with `project_id` None all of them."""

    token_id: int
    project_id: int | None

    def reaches(self, project_id: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """The condition that keeps a query to this grant's projects."""
        return sa.true() if self.project_id is None else project_id == self.project_id


def issue(connection: sa.Connection, kind: Kind, name: str, project_id: int | None) -> str:
    """Make a token. The result is the only copy of its secret."""
    # The prefix lets the redactor know a token. A key looks like Sentry's, which some tools insist on.
    secret = secrets.token_hex(16) if kind == "dsn" else f"crashlab_{secrets.token_hex(24)}"
    values = {"kind": kind, "name": cleaned(name), "project_id": project_id, "digest": digest(secret)}
    connection.execute(tokens.insert().values(**values, created_at=time.time()))
    return secret


def revoke(connection: sa.Connection, token_id: int) -> None:
    """Refuse a token from now on, and with it the sessions that it opened."""
    when = sa.func.coalesce(tokens.c.revoked_at, time.time())
    if not connection.execute(
        tokens.update().where(tokens.c.id == token_id).values(revoked_at=when)
    ).rowcount:
        raise InputError(f"There is no token {token_id}.", "See `crashlab tokens list` for the ids.")


def list_tokens(connection: sa.Connection) -> list[dict[str, Any]]:
    columns = tokens.c["id", "kind", "name", "created_at", "revoked_at"]
    query = sa.select(*columns, projects.c.name.label("project")).outerjoin(projects).order_by(tokens.c.id)
    return [dict(row) for row in connection.execute(query).mappings()]


def grant_of(connection: sa.Connection, kind: Kind, secret: str) -> Grant | None:
    return _grant(connection, _VALID.where(tokens.c.kind == kind, tokens.c.digest == digest(secret)))


def still_valid(connection: sa.Connection, token_ids: set[int]) -> set[int]:
    query = f"SELECT id FROM tokens WHERE revoked_at IS NULL AND id IN ({direct.marks(token_ids)})"
    return {token_id for (token_id,) in direct.run(connection, query, list(token_ids))}


def open_session(connection: sa.Connection, grant: Grant) -> str:
    secret, expiry = secrets.token_urlsafe(32), time.time() + SESSION_SECONDS
    connection.execute(
        sessions.insert().values(digest=digest(secret), token_id=grant.token_id, expires_at=expiry)
    )
    return secret


def close_session(connection: sa.Connection, secret: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == digest(secret)))


def grant_of_session(connection: sa.Connection, secret: str) -> Grant | None:
    current = (sessions.c.digest == digest(secret)) & (sessions.c.expires_at > time.time())
    return _grant(connection, _VALID.join(sessions).where(current))


def digest(secret: str) -> str:
    # Every secret is at least 128 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _grant(connection: sa.Connection, query: sa.Select[Any]) -> Grant | None:
    row = connection.execute(query).first()
    return None if row is None else Grant(row.id, row.project_id)
