"""What experiments do to the verdicts.

A change that stops the crash proves a cause only if that cause alone foretold it. Any other is reported for
what it is, and displaces no likely cause: a release can hide a bug of the user's own.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from crashlab.model import CERTAINTIES, Evidence, Examination, Hypothesis, Refutation

from .differential import Verdict


def tested(verdicts: Sequence[Verdict], examination: Examination) -> list[Verdict]:
    """The verdicts after the experiments, with the factors that none of them accounts for."""
    factors = [each for each in examination.hypotheses if each.scope == "factor"]
    credited = {factor.story: _sole_explanation(factor, verdicts) for factor in factors}
    causes = []
    for verdict in verdicts:
        story = verdict.hypothesis.story
        verdict = _proven(verdict, [factor for factor in factors if credited[factor.story] == story])
        for refutation in examination.refutations:
            if refutation.story == story:
                verdict = _refuted(verdict, refutation)
        causes.append(verdict)
    if not factors and not examination.refutations:
        return causes
    causes.sort(key=lambda verdict: CERTAINTIES.index(verdict.certainty))
    sure = [verdict for verdict in causes if verdict.certainty != "possible"]
    is_proven = any(verdict.certainty == "proven" for verdict in sure)
    unexplained = [
        Verdict(replace(factor, severity="low") if sure else factor, "proven")
        for factor in factors
        if credited[factor.story] is None
    ]
    return sure + unexplained + ([] if is_proven else causes[len(sure) :])


def _sole_explanation(factor: Hypothesis, verdicts: Sequence[Verdict]) -> str | None:
    """The story that foretold a factor, unless another that is as well founded did so too."""
    rivals = [
        Verdict(cause, certainty)
        for cause, certainty in verdicts
        if cause.story in factor.foretold_by or (cause.story in factor.agrees_with and certainty == "likely")
    ]
    general = {story for cause, _ in rivals for story in cause.refines}
    rivals = [rival for rival in rivals if rival.hypothesis.story not in general]
    best = [rival for rival in rivals if rival.certainty == rivals[0].certainty]
    return best[0].hypothesis.story if len(best) == 1 else None


def _proven(verdict: Verdict, factors: Sequence[Hypothesis]) -> Verdict:
    if not factors:
        return verdict
    seen = tuple(item for factor in factors for item in factor.evidence)
    return Verdict(replace(verdict.hypothesis, evidence=seen + verdict.hypothesis.evidence), "proven")


def _refuted(verdict: Verdict, refutation: Refutation) -> Verdict:
    """The verdict, less the advice that it gave and that was tried in vain."""
    cause, certainty = verdict
    same = f"the crash is the same with {refutation.label}"
    tried = [fix for fix in cause.fixes if refutation.factor in fix.changes]
    cause = replace(
        cause,
        fixes=tuple(fix for fix in cause.fixes if fix not in tried),
        does_not_help=(*(f"{fix.text.rstrip('.')}: {same}" for fix in tried), *cause.does_not_help),
    )
    # A guard can fail to reach the fault. The releases that a cause names are part of the cause.
    if refutation.factor.kind == "guard":
        return Verdict(replace(cause, guard=None), certainty)
    if certainty != "likely":
        return Verdict(cause, certainty)
    against = Evidence("experiment", f"Against it: {same}")
    return Verdict(replace(cause, evidence=(*cause.evidence, against)), "possible")
