"""That one part of a reply decides the outcome."""

from collections.abc import Sequence

from crashlab.lab.bench import Contrast
from crashlab.lab.reply_search import DecidingPart
from crashlab.model import Evidence, Hypothesis

from .flip_text import tallies

_WHOSE_FAULT = (
    "That shows what decides the outcome, not whose fault it is: the reply may be wrong, or the app may "
    "rely on something that it was never promised."
)


def deciding(part: DecidingPart, contrast: Contrast, others: Sequence[Hypothesis]) -> Hypothesis:
    place = next(iter(part.asked_at), None)
    seen = tallies(f"With {part.change} in the reply", part.setup, "on the recorded reply", contrast)
    return Hypothesis(
        engine="experiment",
        story="reply",
        standing="shown",
        scope="factor",
        title=f"The crash turns on {part.parts} in the reply to {part.request}",
        explanation=f"With {part.change} and all else as recorded, it does not happen. {_WHOSE_FAULT}",
        severity="high",
        location=place,
        evidence=(Evidence("experiment", seen, place),),
        foretold_by=frozenset(other.story for other in others if _blames(other, part)),
    )


def _blames(hypothesis: Hypothesis, part: DecidingPart) -> bool:
    """One that is in doubt gains nothing: an app that misreads a good reply is cured by a changed one too."""
    origin = hypothesis.origin
    if origin is None or origin.kind not in ("model", "service") or hypothesis.standing == "open":
        return False
    return any(at.line == origin.line and f"/{at.file}".endswith(f"/{origin.file}") for at in part.asked_at)
