"""What an engine is given."""

import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from .crash import Crash
from .environment import Environment
from .fact import EvidenceKind, Fact
from .hypothesis import Hypothesis
from .stack import Stack


class Case(Struct, frozen=True, kw_only=True):
    """A crash with whatever evidence there is. Without a crash: a project or a run to find faults in."""

    crash: Crash | None = None
    environment: Environment = Environment()
    facts: tuple[Fact, ...] = ()
    """All that are known, those that the crash carries and those of earlier engines included."""
    suspects: tuple[Fact, ...] = ()
    """Faults near the crash that nothing ties to its error."""
    hypotheses: tuple[Hypothesis, ...] = ()
    """Those of earlier engines."""
    project: Path | None = None
    script: str | None = None
    """The reader's own path to the program, where the traceback's may be from another machine."""
    own_crash: Crash | None = None
    """The crash again, with the frames of an installed copy of the project as the user's."""
    monitored_as: str | None = None
    """The monitor's project that it came to. Evidence is given there in other ways than to a command."""

    @property
    def source_option(self) -> str:
        """How the reader gives us the source."""
        if self.monitored_as is None:
            return "--project"
        return f"crashlab projects source {shlex.quote(self.monitored_as)} DIR_OR_GIT_URL"

    @property
    def in_project(self) -> "Case":
        """As an engine that reads the project's source sees it."""
        return replace(self, crash=self.own_crash or self.crash)

    def has(self, kind: EvidenceKind) -> bool:
        return any(fact.evidence.kind == kind for fact in self.facts)

    @property
    def program(self) -> str:
        """How a suggested command names the program that crashed."""
        script = Stack(self.crash, 0).script if self.crash else None
        return shlex.quote(self.script or script) if script else "SCRIPT"
