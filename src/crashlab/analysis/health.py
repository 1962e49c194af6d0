"""The health score. docs/reports.md gives the formula."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from crashlab.model import DIMENSIONS, Certainty, Deduction, Dimension, Health, Severity

_SHARE: dict[Severity, float] = {"critical": 0.70, "high": 0.45, "medium": 0.15, "low": 0.04}
_WEIGHT: dict[Certainty, float] = {"proven": 1.0, "likely": 0.9, "possible": 0.5}
# Whatever its cause turns out to be, a crash did happen.
_POSSIBLE_CAUSE = 0.8
_REPEAT = 0.25


class Scored(Protocol):
    """What the score asks of a finding. The monitor keeps just this of each group."""

    @property
    def key(self) -> str | None: ...

    @property
    def severity(self) -> Severity: ...

    @property
    def certainty(self) -> Certainty: ...

    @property
    def dimension(self) -> Dimension | None: ...


def assess(
    findings: Sequence[Scored], *, assessed: Iterable[Dimension] = (), competing: bool = False
) -> Health:
    """Score findings that run best first.

    `assessed` names the dimensions that were examined, and so score 100 when nothing was found in them.
    `competing` says that the findings are rival explanations of one crash: only the first counts.
    """
    dimensions = dict.fromkeys(assessed, 100.0)
    total = 100.0
    deductions = []
    counted = set()
    for index, finding in enumerate(findings[:1] if competing else findings):
        share = _SHARE[finding.severity] * max(_WEIGHT[finding.certainty], _POSSIBLE_CAUSE * competing)
        kind = (finding.key, finding.severity, finding.certainty)
        if kind in counted:
            share *= _REPEAT
        counted.add(kind)
        if points := round(total) - round(total * (1 - share)):
            deductions.append(Deduction(index, points))
        total *= 1 - share
        if finding.dimension:
            dimensions[finding.dimension] = dimensions.get(finding.dimension, 100.0) * (1 - share)
    return Health(
        score=round(total) if findings or dimensions else None,
        dimensions={name: round(dimensions[name]) if name in dimensions else None for name in DIMENSIONS},
        deductions=tuple(deductions),
    )
