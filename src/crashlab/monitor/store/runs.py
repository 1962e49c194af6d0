"""How many runs of each agent went well, and how many failed."""

import sqlalchemy as sa

from .database import adding_to
from .names import tidy_name
from .schema import hour_of, run_counts


def add(
    connection: sa.Connection,
    project_id: int,
    *,
    environment: str,
    agent: str,
    at: float,
    good: int,
    failed: int,
) -> None:
    """Count runs into the hour of `at`. The names are as the app sent them; an empty one means none."""
    row = {
        "project_id": project_id,
        "hour": hour_of(at),
        "environment": tidy_name(environment),
        "agent": tidy_name(agent),
        "good": good,
        "failed": failed,
    }
    connection.execute(adding_to(run_counts, connection.dialect.name), row)
