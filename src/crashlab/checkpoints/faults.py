"""What can be wrong with a history."""

from typing import Literal

from msgspec import Struct

from .conversation import Call, Mismatch
from .history import Place
from .tears import Tear

Effect = Literal["cannot resume", "cannot resume or loads wrong values", "loads wrong values", "history only"]
"""What the thread's owner sees. The second depends on the release that reads the row."""


class Torn(Struct, frozen=True):
    place: Place
    tear: Tear
    effect: Effect
    spoiled: frozenset[str]
    """The checkpoints whose state depends on the row."""


class Missing(Struct, frozen=True):
    """Something that a checkpoint names, or is rebuilt from, is not in the store."""

    what: Literal["blob", "parent", "ancestor", "write", "metadata"]
    place: Place
    effect: Effect
    spoiled: frozenset[str] = frozenset()
    parent: str | None = None


class Rejected(Struct, frozen=True):
    """A list of messages that a provider will not accept."""

    place: Place
    unanswered: tuple[Call, ...]
    mismatch: Mismatch
    failed: bool
    """Whether the last step ended in an error."""


class LostClass(Struct, frozen=True):
    place: Place
    module: str
    name: str
    effect: Effect


Fault = Torn | Missing | Rejected | LostClass
