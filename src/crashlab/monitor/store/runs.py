"""How many runs of each agent went well, and how many failed."""

import sqlalchemy as sa
from msgspec import Struct

from .database import adding_to
from .deployments import Deployment, tidy_name
from .schema import hour_of, run_counts


class Runs(Struct):
    """The runs of one agent, or of all. `hourly` has the good and the failed ones of each hour."""

    agent: str
    hourly: dict[int, tuple[int, int]] = {}

    @property
    def failed(self) -> int:
        return sum(failed for _, failed in self.hourly.values())

    @property
    def total(self) -> int:
        return sum(map(sum, self.hourly.values()))

    def include(self, hour: int, good: int, failed: int) -> None:
        good_before, failed_before = self.hourly.get(hour, (0, 0))
        self.hourly[hour] = good_before + good, failed_before + failed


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


def since(
    connection: sa.Connection, project_id: int, start: float, environment: str = ""
) -> tuple[Runs, list[Runs]]:
    """All of a project's runs, and those of each agent, the one with the most failures first."""
    query = sa.select(*run_counts.c["agent", "hour", "good", "failed"]).where(
        run_counts.c.project_id == project_id,
        run_counts.c.hour >= int(start),
        run_counts.c.good + run_counts.c.failed > 0,
        *Deployment(environment).admits(run_counts),
    )
    everything = Runs("")
    agents: dict[str, Runs] = {}
    for agent, hour, good, failed in connection.execute(query):
        everything.include(hour, good, failed)
        agents.setdefault(agent, Runs(agent)).include(hour, good, failed)
    return everything, sorted(agents.values(), key=lambda runs: (-runs.failed, -runs.total, runs.agent))
