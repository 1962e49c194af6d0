"""Projects: one for each app, with its health over time."""

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from crashlab.model import Health, InputError, cleaned

from . import direct
from .access import Grant
from .database import upsert
from .deployments import Deployment
from .documents import unpack
from .health import reassess
from .schema import groups, guard_actions, instances, project_counts, projects, scores

_LONGEST_NAME = 100
_HEARD_SECONDS = 5


class Project(Struct, frozen=True):
    id: int
    name: str
    heard_at: float | None
    health: Health | None
    guards: tuple[str, ...]


def create(connection: sa.Connection, name: str) -> int:
    name = name.strip()
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise InputError(
            f"A project's name has 1 to {_LONGEST_NAME} printable characters.", "Choose another name."
        )
    insert = upsert(connection.dialect.name, projects).values(name=name, created_at=time.time())
    project_id: int | None = connection.scalar(insert.on_conflict_do_nothing().returning(projects.c.id))
    if project_id is None:
        raise InputError(
            f"The project {name} exists already.",
            "Choose another name, or get a new DSN with `crashlab tokens create --dsn --project NAME`.",
        )
    return project_id


def named(connection: sa.Connection, name: str) -> int:
    found: int | None = connection.scalar(sa.select(projects.c.id).where(projects.c.name == cleaned(name)))
    if found is None:
        raise InputError(f"There is no project {name}.", "See `crashlab projects list` for the names.")
    return found


def visible(connection: sa.Connection, grant: Grant | None = None, only: int | None = None) -> list[Project]:
    """The projects that a grant reaches, by name."""
    query = projects.select().order_by(projects.c.name)
    if grant is not None:
        query = query.where(grant.reaches(projects.c.id))
    if only is not None:
        query = query.where(projects.c.id == only)
    return [
        Project(
            row.id,
            row.name,
            row.heard_at,
            row.health and unpack(row.health, Health),
            tuple(row.guards.split()),
        )
        for row in connection.execute(query)
    ]


class Standing(NamedTuple):
    """Of a project's row, what taking events in needs."""

    id: int
    heard_at: float | None
    guards: str

    def was_just_heard(self, now: float) -> bool:
        return self.heard_at is not None and now - self.heard_at <= _HEARD_SECONDS


def standings(connection: sa.Connection, project_ids: Collection[int], locking: str = "") -> list[Standing]:
    query = f"SELECT id, heard_at, guards FROM projects WHERE id IN ({direct.marks(project_ids)}) ORDER BY id"
    return [Standing(*row) for row in direct.run(connection, f"{query} {locking}", list(project_ids))]


def lock(connection: sa.Connection, project_ids: Collection[int]) -> list[Standing]:
    """Take the turn to change these projects and their groups, until the transaction ends.

    Every writer does this before it writes, and in the same order. So what it then reads stays true, and none
    deadlocks.
    """
    return standings(
        connection, project_ids, "" if connection.dialect.name == "sqlite" else "FOR NO KEY UPDATE"
    )


def heard_from(connection: sa.Connection, project: Standing, now: float) -> None:
    """Note that the app is reporting."""
    if not project.was_just_heard(now):
        connection.execute(projects.update().where(projects.c.id == project.id).values(heard_at=now))
    if project.heard_at is None:
        reassess(connection, project.id)


def group_totals(connection: sa.Connection, project_id: int) -> dict[str, int]:
    """How many groups are in each status."""
    query = sa.select(groups.c.status, sa.func.count()).where(groups.c.project_id == project_id)
    return dict(connection.execute(query.group_by(groups.c.status)).all())


def hourly_counts(
    connection: sa.Connection, project_id: int, since: float, only: Deployment
) -> dict[int, int]:
    table = project_counts.c
    query = sa.select(table.hour, sa.func.sum(table.events)).where(
        table.project_id == project_id, table.hour >= int(since), *only.admits(project_counts)
    )
    return {hour: int(events) for hour, events in connection.execute(query.group_by(table.hour))}


def score_history(connection: sa.Connection, project_id: int, since: float) -> list[tuple[float, int]]:
    """The score as it stood at `since`, and each change after that."""
    query = sa.select(scores.c.at, scores.c.score).where(scores.c.project_id == project_id)
    before = connection.execute(query.where(scores.c.at <= since).order_by(scores.c.at.desc()).limit(1))
    history = [(since, score) for _, score in before]
    after = connection.execute(query.where(scores.c.at > since).order_by(scores.c.at))
    return history + [(at, score) for at, score in after]


def instance_totals(connection: sa.Connection, project_id: int) -> dict[str, int]:
    """How many of the app's processes are alive, stopped or missing."""
    query = sa.select(instances.c.state, sa.func.count()).where(instances.c.project_id == project_id)
    return dict(connection.execute(query.group_by(instances.c.state)).all())


def guard_totals(connection: sa.Connection, project_id: int) -> dict[str, int]:
    """How often each guard has acted."""
    table = guard_actions.c
    query = sa.select(table.guard, table.times).where(table.project_id == project_id).order_by(table.guard)
    return dict(connection.execute(query).all())
