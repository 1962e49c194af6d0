"""A project's destinations and source, as the command line manages them."""

from typing import Any

from crashlab.model import InputError

from .admin import opened, transaction
from .jobs import parse_destinations, send_test
from .sources import Location, check
from .store import destinations, projects, sources

SENT = "sent"


def change_destinations(
    name: str, *, add: str | None, remove: int | None, test: bool
) -> list[dict[str, Any]]:
    """The project's destinations after the change. Each that was tested has the outcome."""
    added = parse_destinations([add]) if add else {}
    with opened() as database:
        with database.write() as connection:
            [project] = projects.visible(connection, only=projects.named(connection, name))
            if remove is not None:
                known = {each.id: each for each in destinations.of_project(connection, project.id)}
                if remove not in known:
                    raise InputError(
                        f"{name} has no destination {remove}.",
                        "`crashlab projects alert NAME` lists the ids.",
                    )
                destinations.remove(connection, known[remove])
            for new in added.values():
                destinations.add(connection, project.id, new.id, new.label, new.url)
            listed = destinations.of_project(connection, project.id)
        rows: list[dict[str, Any]] = [{"id": each.id, "destination": each.label} for each in listed]
        if test and not listed:
            raise InputError(f"{name} has no destination to test.", "Give an apprise URL.")
        for row, each in zip(rows, listed, strict=True):
            if test:
                is_wanted = not added or each.digest in added
                row["test"] = (send_test(database, project, each.key) or SENT) if is_wanted else None
    return rows


def tie_source(name: str, location: str | None) -> None:
    with transaction() as connection:
        project_id = projects.named(connection, name)
    # Outside a transaction, which would keep events waiting for a slow git server.
    checked = None if location is None else check(location)
    with transaction() as connection:
        sources.tie(connection, project_id, checked)


def source_of(name: str) -> dict[str, str | None]:
    with transaction() as connection:
        source = sources.of_project(connection, projects.named(connection, name))
    if source is None or source.location is None:
        return {"source": None, "error": None}
    return {"source": Location.parse(source.location).shown, "error": source.error}
