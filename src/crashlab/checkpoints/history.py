"""What one pass over a store remembers of each line of checkpoints. It keeps no stored values."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .conversation import Mismatch
from .decoding import ClassName
from .store import Row, Table

BlobName = tuple[str, str]
"""A channel and a version."""
SENDS = "__pregel_tasks"
_ERROR, _INTERRUPT, _RESUME = "__error__", "__interrupt__", "__resume__"
CONTROL_CHANNELS = ("branch:", "join:", "start:", "__")


class Place(NamedTuple):
    """Where a value is stored."""

    table: Table
    checkpoint_id: str | None
    """Of a blob: the first checkpoint that names it."""
    channel: str | None = None
    version: str | None = None
    task_id: str | None = None
    idx: int | None = None


class Delta(NamedTuple):
    """A DeltaChannel at a checkpoint that does not hold its value inline."""

    version: str
    updates: int
    """Since the last snapshot."""


Need = Literal["certain", "marked", "updated", "unsure", "unknown"]
"""What a checkpoint says about whether a version has a blob.

certain: its saver writes one for every version. marked: inline as `true`, as a delta snapshot is.
updated: the last step set it. unsure: the last step did not. unknown: it does not say what that step set.
"""


@dataclass(slots=True)
class History:
    """The checkpoints of one thread in one namespace."""

    thread: str
    namespace: str
    parents: dict[str, str | None] = field(default_factory=dict)
    """Oldest first."""
    head: str = ""
    """The checkpoint that a resume or a new turn starts from."""
    callers: dict[str, str] | None = None
    """For a subgraph: the checkpoints, by namespace, that its head ran under."""
    live: bool = True
    """False for a subgraph call that is over."""
    size: int = 0
    head_size: int = 0

    has_next: bool | None = None
    """Whether the head has tasks still to run. Old formats do not always tell."""
    head_tasks: dict[str, set[str]] = field(default_factory=dict)
    """For each task that ran from the head, the channels that it wrote to in any of its attempts."""
    mismatches: dict[str, Mismatch] = field(default_factory=dict)

    torn: list[Place] = field(default_factory=list)
    bad_metadata: list[str] = field(default_factory=list)
    lost_classes: dict[ClassName, Place] = field(default_factory=dict)
    deltas: dict[str, dict[str, Delta]] = field(default_factory=dict)
    delta_channels: set[str] = field(default_factory=set)

    head_versions: dict[str, str] = field(default_factory=dict)
    absent: dict[BlobName, tuple[str, Need]] = field(default_factory=dict)
    """Blobs that a checkpoint names and that were not met, each with the first such checkpoint."""
    carried: set[BlobName] = field(default_factory=set)
    """Versions that outlasted a step."""
    lasting: set[str] = field(default_factory=set)
    """Channels that keep their value from step to step, unlike ephemeral ones."""
    stored: set[str] = field(default_factory=set)

    @property
    def interrupted(self) -> bool:
        return any(_INTERRUPT in channels for channels in self.head_tasks.values())

    @property
    def failed(self) -> bool:
        """An error's row stays when its task runs again, so it counts only if it was the last word."""
        endings = ({_ERROR}, {_ERROR, _RESUME}, {_ERROR, _INTERRUPT, _RESUME})
        return any(channels in endings for channels in self.head_tasks.values())

    def key(self, place: Place) -> Row:
        return {"thread_id": self.thread, "checkpoint_ns": self.namespace, **place._asdict()}

    def where(self, **columns: object) -> Row:
        return {"thread_id": self.thread, "checkpoint_ns": self.namespace, **columns}

    def replays(self, checkpoint: str, channel: str | None = None) -> bool:
        """Whether loading a checkpoint rebuilds this channel, or any, from its ancestors."""
        deltas = self.deltas.get(checkpoint, {})
        return channel in deltas if channel else bool(deltas)

    def with_heirs(self, checkpoints: Iterable[str], channel: str | None) -> set[str]:
        """These checkpoints, and those that rebuild a channel from them."""
        family = set(checkpoints)
        for checkpoint in self.deltas:
            if self.parents[checkpoint] in family and self.replays(checkpoint, channel):
                family.add(checkpoint)
        return family

    def replay_line(self, channel: str) -> list[str]:
        """The head, and its ancestors back to the one that a delta channel is rebuilt from."""
        line = [self.head]
        while self.replays(line[-1], channel) and len(line) <= len(self.parents):
            if (parent := self.parents[line[-1]]) is None or parent not in self.parents:
                break
            line.append(parent)
        return line

    def children(self, checkpoint: str | None) -> list[str]:
        return [child for child, parent in self.parents.items() if parent == checkpoint]

    def is_in_use(self, place: Place) -> bool:
        """Whether the head reads this row itself."""
        if place.table == "blobs":
            return self.live and self.head_versions.get(place.channel or "") == place.version
        return self.live and place.checkpoint_id == self.head
