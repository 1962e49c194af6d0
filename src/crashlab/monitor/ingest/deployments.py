"""Learning of releases and environments from the events that name them."""

from collections.abc import Iterable

import sqlalchemy as sa

from ..store import releases
from ..store.deployments import Deployment, tidy_name
from ..store.schema import hour_of
from .events import Event, GuardAction, Heartbeat, Occurrence, RunCount

_MOST_PACKAGES = 2000

Noted = tuple[int, Deployment, bool, int]
"""A project's deployment, whether its packages came with it, and the hour."""


def note_deployments(
    connection: sa.Connection, project_id: int, events: Iterable[Event], known: set[Noted], now: float
) -> set[Noted]:
    """Store each deployment once an hour, not once an event. Returns those that were not `known`."""
    news = unnoted(project_id, events, known, now)
    for (_, deployment, _, _), lister in news.items():
        releases.note(connection, project_id, deployment, _packages(lister) if lister else {}, now)
    return set(news)


def unnoted(
    project_id: int, events: Iterable[Event], known: set[Noted], now: float
) -> dict[Noted, Occurrence | Heartbeat | None]:
    """Each with the first event that lists its packages, if one does."""
    news: dict[Noted, Occurrence | Heartbeat | None] = {}
    for event in events:
        if isinstance(event, GuardAction) or not any(event.deployment):
            continue
        lister = None
        if event.deployment.release and not isinstance(event, RunCount) and event.lists_packages:
            lister = event
        key = (project_id, event.deployment, lister is not None, hour_of(now))
        if key not in known:
            news.setdefault(key, lister)
    return news


def _packages(event: Occurrence | Heartbeat) -> dict[str, str]:
    installed = event.crash().environment if isinstance(event, Occurrence) else event.installed
    versions = {"Python": installed.python} | installed.packages
    return {
        tidy_name(name): tidy_name(version.value)
        for name, version in list(versions.items())[:_MOST_PACKAGES]
        if version and version.basis == "observed"
    }
