"""The judge: from hypotheses to a diagnosis. Nothing else builds a finding or sets a certainty."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from crashlab.frameworks.crossings import crossings
from crashlab.model import (
    CERTAINTIES,
    SEVERITIES,
    Case,
    Certainty,
    Crash,
    Diagnosis,
    Dimension,
    Examination,
    Finding,
    Hypothesis,
    Listing,
    Need,
    Stack,
    Standing,
)

from .differential import Verdict, differential
from .experiments import tested
from .health import assess
from .needs import Needs, sentences
from .reconciling import reconciled
from .unexplained import UNKNOWN, gaps, where_to_start

_MOST_CAUSES = 6
_LONGEST_TITLE = 240
_WITHOUT_RIVALS: dict[Standing, Certainty] = {"shown": "proven", "met": "likely", "open": "possible"}


def judge(case: Case, examination: Examination) -> Diagnosis:
    """The diagnosis of a case with a crash, whose explanations compete."""
    crash = case.crash
    assert crash is not None
    stack = Stack(crash, 0)
    known = differential(each for each in examination.hypotheses if each.scope in ("cause", "class"))
    derived = differential(each for each in examination.hypotheses if each.scope == "derived")
    causes = reconciled(known, derived)[:_MOST_CAUSES]
    verdicts = tested(causes, examination) or [Verdict(where_to_start(stack, examination), "possible")]
    verdicts[0] = _with_what_was_tried(verdicts[0], examination)

    examination = _with_tables(examination, [cause for cause, _ in verdicts])
    if not _releases_may_tell(verdicts[0]):
        others = (need for need in examination.needs if need.kind != "releases")
        examination = replace(examination, needs=tuple(others))

    fitting = Needs(case, examination)
    findings = [
        _finding(
            replace(cause, location=cause.location or stack.location),
            certainty,
            _to_confirm(Verdict(cause, certainty), fitting, examination),
        )
        for cause, certainty in verdicts
    ]
    needs = _needs(verdicts, fitting, examination)
    title = crash.exception.headline
    return replace(
        _diagnosis(
            title if len(title) <= _LONGEST_TITLE else title[:_LONGEST_TITLE] + "...", findings, examination
        ),
        health=assess(findings, competing=True),
        crash=replace(crash, inferred_packages=dict(examination.inferred_packages)),
        user_frame=stack.user_frame,
        crossings=crossings(stack),
        needs=tuple(needs),
        next_step=_passing_step(verdicts, examination)
        or _next_step(verdicts, findings[0], needs, examination),
        not_checked=(*examination.not_checked, *gaps(case, stack, examination)),
        listings=(*_also_recorded(crash, findings), *examination.listings),
    )


def judge_faults(title: str, examination: Examination, *, assessed: Iterable[Dimension] = ()) -> Diagnosis:
    """The diagnosis of a project, a store or a run without a crash: each fault stands by itself, worst first.

    `assessed` names the dimensions that were examined.
    """
    faults = dict.fromkeys(examination.hypotheses)
    findings = [
        _finding(
            fault, _WITHOUT_RIVALS[fault.standing], fault.to_confirm if fault.standing == "open" else None
        )
        for fault in faults
    ]
    findings.sort(key=_worst_first)
    examination = _with_tables(examination, faults)
    return replace(_diagnosis(title, findings, examination), health=assess(findings, assessed=assessed))


def unjudged(crash: Crash, reason: str) -> Diagnosis:
    """The diagnosis of a crash that could not be examined."""
    finding = _finding(replace(UNKNOWN, explanation=reason), "possible", None)
    return Diagnosis(
        title=crash.exception.headline,
        findings=(finding,),
        health=assess([finding], competing=True),
        crash=crash,
    )


def _finding(hypothesis: Hypothesis, certainty: Certainty, to_confirm: str | None) -> Finding:
    return Finding(
        engine=hypothesis.engine or None,
        story=hypothesis.story.partition(":")[0] if hypothesis.scope == "derived" else None,
        rule=hypothesis.rule,
        title=hypothesis.title,
        explanation=hypothesis.explanation,
        severity=hypothesis.severity,
        certainty=certainty,
        dimension=hypothesis.dimension,
        location=hypothesis.location,
        subject=hypothesis.subject,
        origin=hypothesis.origin,
        evidence=hypothesis.evidence,
        fixes=hypothesis.fixes,
        does_not_help=hypothesis.does_not_help,
        to_confirm=to_confirm,
        references=hypothesis.references,
        guard=hypothesis.guard,
    )


def _diagnosis(title: str, findings: Sequence[Finding], examination: Examination) -> Diagnosis:
    return Diagnosis(
        title=title,
        findings=tuple(findings),
        health=assess(()),
        needs=examination.needs,
        next_step=sentences(examination.needs) or None,
        not_checked=examination.not_checked,
        experiments=examination.experiments,
        boundaries=examination.boundaries,
        divergence=examination.divergence,
        listings=examination.listings,
    )


def _with_tables(examination: Examination, reported: Collection[Hypothesis]) -> Examination:
    boundaries = dict.fromkeys(boundary for each in reported for boundary in each.boundaries)
    listings = (listing for each in reported for listing in each.listings)
    return examination + Examination(boundaries=tuple(boundaries), listings=tuple(listings))


def _releases_may_tell(best: Verdict) -> bool:
    """Whether release history could add to the best that is known."""
    cause, certainty = best
    if cause.dimension == "dependencies":
        return certainty == "possible" or cause.scope == "class"
    return certainty == "possible" and (not cause.engine or cause.scope != "cause")


def _with_what_was_tried(best: Verdict, examination: Examination) -> Verdict:
    cause = best.hypothesis
    cause = replace(
        cause,
        evidence=(*cause.evidence, *(evidence for _, evidence in examination.remedies)),
        fixes=(*(fix for fix, _ in examination.remedies), *cause.fixes),
        does_not_help=(*examination.does_not_help, *cause.does_not_help),
    )
    return Verdict(cause, best.certainty)


def _to_confirm(verdict: Verdict, fitting: Needs, examination: Examination) -> str | None:
    cause, certainty = verdict
    if certainty == "proven":
        return None
    if certainty == "likely":
        proofs = (need for need in _needs([verdict], fitting, examination) if need.kind != "releases")
        return next((f"`{need.command}`" for need in proofs), None)
    return " ".join(filter(None, [cause.to_confirm, sentences(fitting.fitted(cause.needs))])) or sentences(
        _needs([verdict], fitting, examination)
    )


def _needs(verdicts: Sequence[Verdict], fitting: Needs, examination: Examination) -> list[Need]:
    """What would make us surer of the cause."""
    best = verdicts[0]
    if best.certainty == "proven":
        return []
    if best.certainty == "likely":
        releases = fitting.fitted(need for need in examination.needs if need.kind == "releases")
        proofs = [need for need in examination.needs if need.kind == "experiment"] or fitting.confirmation()
        return [*releases, *proofs]
    asked = [need for cause, _ in verdicts for need in cause.needs]
    # An engine that says how its own work fell short knows better than a general call for more of it.
    exact = {need.kind for need in examination.needs}
    general = [need for need in fitting.fitted(asked or [Need("recording")]) if need.kind not in exact]
    return fitting.fitted([*examination.needs, *general])


def _next_step(
    verdicts: Sequence[Verdict], best: Finding, needs: Sequence[Need], examination: Examination
) -> str | None:
    releases = [need.text for need in needs if need.kind == "releases"]
    if best.certainty != "possible" and best.fixes:
        return " ".join([best.fixes[0].text, *releases])
    # Where no engine asks for evidence, a look at the right thing is quicker than another run.
    is_asked = any(need.kind != "releases" for need in examination.needs) or any(
        cause.engine and cause.needs for cause, _ in verdicts
    )
    if is_asked and needs:
        return sentences(needs)
    return " ".join(filter(None, [*releases, best.to_confirm])) or None


def _passing_step(verdicts: Sequence[Verdict], examination: Examination) -> str | None:
    if not examination.passing:
        return None
    (story, smallest), *rest = examination.passing
    step = f"The smallest change that passes: {smallest}."
    causes = [cause for cause, certainty in verdicts if certainty != "possible"]
    if causes and causes[0].scope != "factor" and any(cause.story == story for cause in causes):
        step += " It may only hide the cause above."
    return f"{step} These pass too: {'; '.join(change for _, change in rest)}." if rest else step


def _also_recorded(crash: Crash, findings: Sequence[Finding]) -> tuple[Listing, ...]:
    cited = {evidence.text for finding in findings for evidence in finding.evidence}
    # That an uncaught error ended the program goes without saying.
    news = (fact for fact in crash.facts if fact.holds and fact.details.get("how") != "uncaught")
    lines = [fact.evidence.text for fact in news if fact.evidence.text not in cited]
    return (Listing("Recorded", "\n".join(lines)),) if lines else ()


def _worst_first(finding: Finding) -> tuple[int, int, str, int]:
    place = finding.location
    file, line = (place.file, place.line or 0) if place else ("", 0)
    return SEVERITIES.index(finding.severity), CERTAINTIES.index(finding.certainty), file, line
