"""Where each project's own alerts go. Only `url_of` gives a URL, since they hold credentials."""

import sqlalchemy as sa
from msgspec import Struct

from crashlab.model import InputError

from .database import upsert
from .schema import deliveries, destinations

PREFIX = "project-"
"""Begins the key of each of these in a delivery, and that of none of the operator's."""
_MOST = 20


class ProjectDestination(Struct, frozen=True):
    id: int
    digest: str
    label: str

    @property
    def key(self) -> str:
        return f"{PREFIX}{self.id}"


def of_project(connection: sa.Connection, project_id: int) -> list[ProjectDestination]:
    query = sa.select(*destinations.c["id", "digest", "label"]).where(destinations.c.project_id == project_id)
    return [ProjectDestination(*row) for row in connection.execute(query.order_by(destinations.c.id))]


def add(connection: sa.Connection, project_id: int, digest: str, label: str, url: str) -> None:
    insert = upsert(connection.dialect.name, destinations)
    row = {"project_id": project_id, "digest": digest, "label": label, "url": url}
    connection.execute(insert.on_conflict_do_nothing(), row)
    if len(of_project(connection, project_id)) > _MOST:
        raise InputError(f"A project has at most {_MOST} destinations.", "Remove one first.")


def remove(connection: sa.Connection, destination: ProjectDestination) -> None:
    """Forget a destination, and the alerts that have yet to reach it."""
    connection.execute(destinations.delete().where(destinations.c.id == destination.id))
    unsent = (deliveries.c.destination == destination.key) & (deliveries.c.state != "sent")
    connection.execute(deliveries.delete().where(unsent))


def url_of(connection: sa.Connection, key: str) -> str | None:
    query = sa.select(destinations.c.url).where(destinations.c.id == int(key.removeprefix(PREFIX)))
    url: str | None = connection.scalar(query)
    return url
