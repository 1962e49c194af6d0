"""What an engine is, and what it may use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from crashlab.model import Case, Examination, Rule

if TYPE_CHECKING:
    from crashlab.frameworks.source import Source
    from crashlab.lab import Results


@dataclass(frozen=True)
class ReleaseAccess:
    """The user's leave to read releases from the package index."""

    settings_from: Path | None = None
    """The script or folder whose index settings hold. By default the case's, or else the working folder."""
    published: bool = False
    """Whether strangers wrote the crash and will read the report, so that nothing private may be in it."""
    progress: Callable[[int, int | None], None] | None = None


@dataclass(frozen=True)
class Means:
    """What the caller has at hand beside the case. An engine that lacks its means yields at most a need."""

    rules: Sequence[Rule] = ()
    source: "Source | None" = None
    study: "Results | None" = None
    releases: ReleaseAccess | None = None


class Stage(IntEnum):
    DERIVE = 1
    """Works a cause out from the evidence."""
    RECOGNISE = 2
    """Looks it up, and can use the facts that were derived."""
    TEST = 3
    """Tests the hypotheses of the others."""


@dataclass(frozen=True)
class Engine:
    """Every diagnosis imports an engine's package, so what is slow to load is imported inside `examine`."""

    stage: Stage
    examine: Callable[[Case, Means], Examination]
    knows_silent_failures: bool = False
    """Any other engine would take the sentence that tells of one for the message of an error."""
