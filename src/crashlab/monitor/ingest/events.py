"""What arrives, once it no longer matters which protocol brought it."""

import time
from collections.abc import Callable
from functools import cached_property

from msgspec import Struct, field

from crashlab.model import Crash, Environment
from crashlab.readers.spans import Step

from ..store.access import Grant
from ..store.deployments import Deployment
from ..store.schema import DAY


class Occurrence(Struct, frozen=True, kw_only=True, dict=True):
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

    @cached_property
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
    def deployment(self) -> Deployment:
        return Deployment.of(self.tags)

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
    deployment: Deployment
    agent: str
    good: int
    failed: int


Event = Occurrence | Heartbeat | GuardAction | RunCount


class Held(Struct, frozen=True):
    """An exception on a span, without its secrets, that is stored until we know whether it was a crash."""

    id: str
    at: float
    rank: int
    tags: dict[str, str]
    crash: Crash
    variant: str

    def occurrence(self) -> Occurrence:
        return Occurrence(
            id=self.id,
            at=self.at,
            route="otlp",
            fingerprint=self.crash.fingerprint,
            rank=self.rank,
            tags=self.tags,
            crash=lambda: self.crash,
            variant=self.variant,
        )


class TracePart(Struct, frozen=True):
    """What one request holds of a trace, by the id of each span."""

    steps: dict[bytes, Step]
    held: dict[bytes, list[Held]]
    tags: dict[str, str]


class Shipment(Struct, frozen=True):
    """The events of one request, which are committed together."""

    key: Grant
    project_id: int
    events: list[Event]
    traces: dict[bytes, TracePart] = field(default_factory=dict)
    is_large: bool = False
    """Then to store one of its crashes may take long."""


class Receipt(Struct, frozen=True):
    """`total` includes the events of the runs that a request ended. The `fresh` were not sent before."""

    total: int
    fresh: int
    guards: tuple[str, ...]


def our_time(at: float, sent_at: float = 0) -> float:
    """The time of a crash by our clock, from its times by the app's."""
    now = time.time()
    if at and sent_at:
        return now - max(sent_at - at, 0)
    # A collector's queue can hold a crash until after its fix. Far beyond that, the app's clock is wrong.
    return at if now - DAY < at < now else now


def evidence_rank(*, python: bool, packages: bool, recording: bool = False, facts: int = 0) -> int:
    """Stored with each group, so the weights must keep their order."""
    return python + 2 * packages + 4 * recording + 8 * min(facts, 100)
