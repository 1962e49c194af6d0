"""What arrives, once it no longer matters which protocol brought it."""

from collections.abc import Callable

from msgspec import Struct

from crashlab.model import Crash, Environment

from ..store.access import Grant
from ..store.deployments import Deployment


class Occurrence(Struct, frozen=True, kw_only=True):
    """One crash. Most are only counted, so `crash` builds it on demand and `tags` are not yet cleaned."""

    id: str
    at: float
    route: str
    fingerprint: str
    rank: int
    """How much evidence comes with it. A group is diagnosed from its highest rank."""
    tags: dict[str, str]
    crash: Callable[[], Crash]
    lists_packages: bool = False
    variant: str = ""

    @property
    def deployment(self) -> Deployment:
        return Deployment.of(self.tags)


class Heartbeat(Struct, frozen=True):
    id: str
    at: float
    instance: str
    interval: float
    stopping: bool
    tags: dict[str, str]
    installed: Environment

    @property
    def lists_packages(self) -> bool:
        return bool(self.installed.packages)


class GuardAction(Struct, frozen=True):
    id: str
    at: float
    guard: str
    count: int


class RunCount(Struct, frozen=True):
    """Runs of one agent that have ended."""

    id: str
    at: float
    environment: str
    agent: str
    good: int
    failed: int


Event = Occurrence | Heartbeat | GuardAction | RunCount


class Shipment(Struct, frozen=True):
    """The events of one request, which are committed together."""

    key: Grant
    project_id: int
    events: list[Event]


class Receipt(Struct, frozen=True):
    """`fresh` counts the events that had not been sent before."""

    fresh: int
    guards: tuple[str, ...]


def evidence_rank(*, python: bool, packages: bool, recording: bool = False, facts: int = 0) -> int:
    """Stored with each group, so the weights must keep their order."""
    return python + 2 * packages + 4 * recording + 8 * min(facts, 100)
