"""Putting what was worked out from the case beside what is known of such crashes.

The two are no rivals: that a value was born at some line stays true whichever mechanism made it wrong.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from crashlab.model import Hypothesis

from .differential import Verdict, rank


def reconciled(known: Sequence[Verdict], derived: Sequence[Verdict]) -> list[Verdict]:
    """One list, best first, in which no story is told twice."""
    if not derived:
        return list(known)
    advisers = [verdict for verdict in known if any(_advises(verdict, each) for each in derived)]
    derived = [_advised(verdict, advisers) for verdict in derived]
    known = [verdict for verdict in known if verdict not in advisers]
    best = derived[0]
    mechanisms = [
        verdict
        for verdict in known
        if verdict.certainty != "possible" and verdict.hypothesis.scope == "cause"
    ]
    if mechanisms:
        # A mechanism says why, so it leads. It takes over the way of the value, where that is sure.
        first = _with_origin(mechanisms[0], best) if best.certainty != "possible" else mechanisms[0]
        if best.certainty != "possible" or first.hypothesis.dimension == "dependencies":
            first = _with_releases(first, best)
        return [first, *(verdict for verdict in known if verdict is not mechanisms[0])]
    if best.certainty != "possible":
        return [
            *derived,
            *(
                verdict
                for verdict in known
                if verdict.hypothesis.scope == "cause" and verdict.hypothesis.direct
            ),
        ]
    if best.hypothesis.boundaries:
        # That some releases do not fit is no news beside the release that changed.
        known = [verdict for verdict in known if verdict.hypothesis.scope != "class"]
    news = [each for each in derived if not any(_says_no_more(each, verdict) for verdict in known)]
    ranked = sorted([*known, *news], key=rank)
    if ranked[0] is best and best.hypothesis.support < 0:
        # A way with a guessed step in it comes after a rule that tells the same story from what it saw.
        ranked.sort(key=lambda verdict: not (verdict.hypothesis.direct and _tells_the_same(verdict, best)))
    return ranked


def _tells_the_same(adviser: Verdict, derived: Verdict) -> bool:
    return derived.hypothesis.story.partition(":")[0] in adviser.hypothesis.advises


def _says_no_more(guess: Verdict, known: Verdict) -> bool:
    """A guess that no evidence would settle is not repeated beside a rule that tells its story."""
    return _tells_the_same(known, guess) and not guess.hypothesis.direct and not guess.hypothesis.needs


def _advises(adviser: Verdict, derived: Verdict) -> bool:
    """A rule is not traded for a guess: it would take its own claim and its advice along."""
    return _tells_the_same(adviser, derived) and derived.certainty != "possible"


def _advised(derived: Verdict, advisers: Sequence[Verdict]) -> Verdict:
    """Advice is taken from the best rule whose own conditions were all seen."""
    fitting = (each for each in advisers if _advises(each, derived) and each.hypothesis.standing != "open")
    if (adviser := next(fitting, None)) is None:
        return derived
    cause = _with_advice(derived.hypothesis, adviser.hypothesis)
    if adviser.certainty != "proven":
        return Verdict(cause, derived.certainty)
    evidence = tuple(dict.fromkeys((*cause.evidence, *adviser.hypothesis.evidence)))
    return Verdict(replace(cause, evidence=evidence), "proven")


def _with_advice(cause: Hypothesis, adviser: Hypothesis) -> Hypothesis:
    return replace(
        cause,
        rule=adviser.rule,
        dimension=adviser.dimension,
        fixes=tuple(dict.fromkeys((*cause.fixes, *adviser.fixes))),
        does_not_help=tuple(dict.fromkeys((*cause.does_not_help, *adviser.does_not_help))),
        references=(*cause.references, *adviser.references),
        guard=cause.guard or adviser.guard,
    )


def _with_releases(mechanism: Verdict, derived: Verdict) -> Verdict:
    """The boundaries that were worked out, and the commands that follow from them."""
    cause, history = mechanism.hypothesis, derived.hypothesis
    if not history.boundaries:
        return mechanism
    fixes = tuple(dict.fromkeys((*cause.fixes, *history.fixes)))
    cause = replace(cause, fixes=fixes, boundaries=history.boundaries, listings=history.listings)
    return Verdict(cause, mechanism.certainty)


def _with_origin(mechanism: Verdict, derived: Verdict) -> Verdict:
    cause = mechanism.hypothesis
    evidence = tuple(dict.fromkeys((*cause.evidence, *derived.hypothesis.evidence)))
    return Verdict(replace(cause, origin=derived.hypothesis.origin, evidence=evidence), mechanism.certainty)
