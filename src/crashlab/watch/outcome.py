"""What one pass of the watcher did."""

from dataclasses import dataclass, field
from typing import Literal

from crashlab.model import Diagnosis, InputError

from .site import established


@dataclass(frozen=True)
class IssueRead:
    """An issue whose diagnoses are new or changed. It has none if its report was withdrawn."""

    name: str
    diagnoses: tuple[Diagnosis, ...]
    same_cause: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.diagnoses:
            return f"{self.name}: report withdrawn"
        summary = "; ".join(map(_summary, self.diagnoses))
        shown, others = ", ".join(self.same_cause[:5]), len(self.same_cause) - 5
        related = f" (same cause: {shown}{f' and {others} more' if others > 0 else ''})" if shown else ""
        return f"{self.name}: {summary}{related}"


@dataclass(frozen=True)
class CommentWritten:
    name: str
    action: Literal["post", "edit"]
    body: str
    dry_run: bool

    def __str__(self) -> str:
        if self.dry_run:
            return f"{self.name}: would {self.action} this comment:\n\n{self.body}\n"
        return f"{self.name}: comment {self.action}ed"


@dataclass
class Outcome:
    issues: list[IssueRead] = field(default_factory=list)
    comments: list[CommentWritten] = field(default_factory=list)
    files_changed: int = 0
    notes: list[str] = field(default_factory=list)
    """What was left undone on purpose, and why."""
    problems: list[InputError] = field(default_factory=list)
    """What failed. The next pass tries it again."""


def _summary(diagnosis: Diagnosis) -> str:
    if cause := established(diagnosis):
        return f"{cause.certainty}: {cause.title}"
    possible = f" (possible: {diagnosis.findings[0].title})" if diagnosis.findings else ""
    return f"cause not known: {diagnosis.title}{possible}"
