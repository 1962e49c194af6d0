"""How many runs of each agent and release went well, and how many failed."""

import sqlalchemy as sa
from msgspec import Struct

from . import direct, releases
from .deployments import Deployment, tidy_name
from .schema import hour_of, run_counts


class Runs(Struct):
    """The runs of one agent or release, or of all. `hourly` has the good and the failed ones of each hour."""

    name: str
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
    deployment: Deployment,
    agent: str,
    at: float,
    *,
    good: int,
    failed: int,
) -> None:
    """Count runs into the hour of `at`."""
    row = (project_id, hour_of(at), *deployment, tidy_name(agent), good, failed)
    direct.over(connection, direct.adding_to(run_counts), [row])


class Breakdown(Struct):
    """The agent with the most failures comes first, and so does the release that began to run last."""

    all: Runs
    agents: list[Runs]
    releases: list[Runs]


def since(connection: sa.Connection, project_id: int, start: float, only: Deployment) -> Breakdown:
    query = sa.select(*run_counts.c["agent", "release", "hour", "good", "failed"]).where(
        run_counts.c.project_id == project_id,
        run_counts.c.hour >= int(start),
        run_counts.c.good + run_counts.c.failed > 0,
        *only.admits(run_counts),
    )
    everything = Runs("")
    agents: dict[str, Runs] = {}
    by_release: dict[str, Runs] = {}
    for agent, release, hour, good, failed in connection.execute(query):
        everything.include(hour, good, failed)
        agents.setdefault(agent, Runs(agent)).include(hour, good, failed)
        if release:
            by_release.setdefault(release, Runs(release)).include(hour, good, failed)
    return Breakdown(
        everything,
        sorted(agents.values(), key=lambda runs: (-runs.failed, -runs.total, runs.name)),
        [by_release[name] for name in releases.latest(connection, project_id) if name in by_release],
    )
