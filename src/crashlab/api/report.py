"""What the Python API returns."""

from collections.abc import Iterable
from typing import Any

from crashlab import report
from crashlab.model import Diagnosis, Finding


class Report:
    """The diagnoses of one input. `print()` it, or render it in any of the commands' formats."""

    def __init__(self, diagnoses: Iterable[Diagnosis]) -> None:
        self.diagnoses = tuple(diagnoses)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings of every diagnosis, in order."""
        return tuple(finding for diagnosis in self.diagnoses for finding in diagnosis.findings)

    def to_dict(self) -> dict[str, Any]:
        """The JSON report, as plain Python values."""
        return report.to_document(self.diagnoses)

    def render(self, format: str = "text") -> str:
        """The report as `text`, `json`, `markdown`, `html` or `prompt`."""
        return report.render(self.diagnoses, format)

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<Report of {[diagnosis.title for diagnosis in self.diagnoses]}>"
