"""Forgetting what is older than the retention period."""

import time
from typing import Any

import sqlalchemy as sa

from . import projects, schema
from .database import Database
from .health import reassess
from .schema import DAY, alerts, group_counts, groups, instances, project_counts, receipts, samples, scores

# Deletions go in small transactions, so that events are not kept waiting for the write lock.
_BATCH = 2000
_GROUP_BATCH = 100


def prune(database: Database, days: float) -> None:
    """Drop old samples, counts and alerts, and the groups that have been silent for the whole period."""
    now = time.time()
    cutoff = now - days * DAY
    with database.read() as connection:
        project_ids = [project.id for project in projects.visible(connection)]
    for project_id in project_ids:
        _prune_project(database, project_id, cutoff)
    _delete(database, receipts, receipts.c.hour < schema.hour_of(cutoff))
    _delete(database, group_counts, group_counts.c.hour < schema.hour_of(cutoff))
    _delete(database, project_counts, project_counts.c.hour < schema.hour_of(cutoff))
    _delete(database, schema.run_counts, schema.run_counts.c.hour < schema.hour_of(cutoff))
    _delete(database, samples, samples.c.at < cutoff)
    _delete(database, alerts, alerts.c.at < cutoff)
    _delete(database, instances, (instances.c.state != "alive") & (instances.c.heard_at < now - DAY))
    _delete(database, schema.sessions, schema.sessions.c.expires_at < now)


def _prune_project(database: Database, project_id: int, cutoff: float) -> None:
    silent = sa.select(groups.c.id).where(groups.c.project_id == project_id, groups.c.last_seen < cutoff)
    while True:
        with database.write() as connection:
            projects.lock(connection, [project_id])
            if connection.execute(
                groups.delete().where(groups.c.id.in_(silent.limit(_GROUP_BATCH)))
            ).rowcount:
                continue
            reassess(connection, project_id)
            _prune_releases(connection, project_id, cutoff)
            old = (scores.c.project_id == project_id) & (scores.c.at < cutoff)
            # The last of the old scores is the one that the period begins with.
            if last := connection.scalar(sa.select(sa.func.max(scores.c.id)).where(old)):
                connection.execute(scores.delete().where(old, scores.c.id < last))
            return


def _prune_releases(connection: sa.Connection, project_id: int, cutoff: float) -> None:
    """A group is shown with what its first release changed, so the releases up to that one stay."""
    began = connection.scalar(
        sa.select(sa.func.min(groups.c.first_seen)).where(groups.c.project_id == project_id)
    )
    period = time.time() - cutoff
    forgotten = schema.releases.c.last_heard < (cutoff if began is None else min(cutoff, began - period))
    connection.execute(schema.releases.delete().where(schema.releases.c.project_id == project_id, forgotten))


def _delete(database: Database, table: sa.Table, expired: sa.ColumnElement[Any]) -> None:
    key = list(table.primary_key)
    batch = sa.select(*key).where(expired).limit(_BATCH)
    while True:
        with database.write() as connection:
            if connection.execute(table.delete().where(sa.tuple_(*key).in_(batch))).rowcount < _BATCH:
                return
