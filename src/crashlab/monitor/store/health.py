"""A project's health, and the guards that it needs. Both follow from its unresolved groups."""

import time
from typing import NamedTuple

import sqlalchemy as sa
from msgspec.structs import replace

from crashlab.api import assess
from crashlab.model import Certainty, Dimension, Health, Severity

from .documents import pack, unpack
from .schema import groups, projects, scores

# Past this many groups with one cause, more say nothing new about the app.
_GROUPS_OF_A_KIND = 5


class _Verdict(NamedTuple):
    key: str | None
    severity: Severity
    certainty: Certainty
    dimension: Dimension | None


def reassess(connection: sa.Connection, project_id: int) -> None:
    """Score a project again. The caller holds its lock."""
    verdict = groups.c["cause_key", "severity", "certainty", "dimension", "guards"]
    unresolved = (groups.c.project_id == project_id) & (groups.c.status != "resolved")
    query = sa.select(*verdict, sa.func.count().label("total")).where(unresolved).group_by(*verdict)
    kinds = connection.execute(query).all()
    findings = [
        _Verdict(kind.cause_key, kind.severity, kind.certainty, kind.dimension)
        for kind in kinds
        if kind.severity
        for _ in range(min(kind.total, _GROUPS_OF_A_KIND))
    ]
    project = connection.execute(projects.select().where(projects.c.id == project_id)).one()
    health = replace(assess(findings), deductions=())
    # Silence from an app that is known to report is good news. Silence from any other is no news.
    if not kinds and project.heard_at is not None:
        health = replace(health, score=100)
    guards = " ".join(sorted({guard for kind in kinds for guard in kind.guards.split()}))
    connection.execute(
        projects.update().where(projects.c.id == project_id).values(health=pack(health), guards=guards)
    )
    before = unpack(project.health, Health).score if project.health else None
    if health.score is not None and health.score != before:
        connection.execute(scores.insert().values(project_id=project_id, at=time.time(), score=health.score))
