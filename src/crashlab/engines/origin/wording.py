"""From birthplaces to hypotheses, with the fix where the value was born."""

from crashlab.model import Hypothesis, Location

from .birthplace import Birthplace, Traced


def hypotheses(traced: Traced) -> tuple[Hypothesis, ...]:
    is_alone = len(traced.birthplaces) == 1 and not traced.gaps
    return tuple(hypothesis(each, is_met=is_alone and each.is_sure) for each in traced.birthplaces)


def hypothesis(birth: Birthplace, *, is_met: bool) -> Hypothesis:
    """What the source alone says of a birthplace. A recording can replace its standing and its words."""
    origin = birth.origin
    return Hypothesis(
        engine="origin",
        story=birth.story,
        standing="met" if is_met else "open",
        scope="derived",
        title=f"`{birth.culprit.text}` was born at {origin.file}:{origin.line}",
        explanation=f"The code expects {birth.culprit.complaint.expected}.",
        severity="high",
        location=Location(origin.file, origin.line),
        origin=origin,
    )
