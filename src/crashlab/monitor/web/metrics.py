"""Prometheus metrics: this server's counters, and gauges read from the database."""

import sqlalchemy as sa
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from starlette.responses import Response

from ..store import alerts, groups, projects
from ..store.schema import processes
from .auth import Visit
from .context import Context


def metrics(counters: CollectorRegistry, context: Context, visit: Visit) -> Response:
    # Built for each request, since a token sees only its own projects.
    gauges = CollectorRegistry()
    score = Gauge("crashlab_health_score", "A project's health, from 0 to 100.", ["project"], registry=gauges)
    by_status = Gauge("crashlab_groups", "Groups of crashes.", ["project", "status"], registry=gauges)
    by_state = Gauge("crashlab_instances", "Processes of an app.", ["project", "state"], registry=gauges)
    failing = Gauge(
        "crashlab_failing_deliveries", "Alerts that are failing or were given up.", registry=gauges
    )
    running = Gauge("crashlab_processes", "Running servers and workers.", ["role"], registry=gauges)
    with context.database.read() as connection:
        for project in projects.visible(connection, visit.grant):
            if project.health and project.health.score is not None:
                score.labels(project.name).set(project.health.score)
            totals = projects.group_totals(connection, project.id)
            for status in groups.STATUSES:
                by_status.labels(project.name, status).set(totals.get(status, 0))
            for state, total in projects.instance_totals(connection, project.id).items():
                by_state.labels(project.name, state).set(total)
        failing.set(alerts.troubled_total(connection, visit.grant))
        for role in connection.scalars(sa.select(processes.c.role)):
            running.labels(role).inc()
    return Response(generate_latest(counters) + generate_latest(gauges), media_type=CONTENT_TYPE_LATEST)
