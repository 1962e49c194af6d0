"""A crash, its facts and the rules -> Diagnosis."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from crashlab.model import Crash, Diagnosis, Evidence, Fact, Finding, Listing, Rule
from crashlab.model.stack import Stack, describe

from .checking import check_findings
from .differential import Candidate, differential
from .health import assess
from .rule_text import finding_for

_MOST_FINDINGS = 6
_LONGEST_TITLE = 240


def diagnose_crash(
    crash: Crash,
    rules: Sequence[Rule],
    *,
    facts: Sequence[Fact] = (),
    suspects: Sequence[Fact] = (),
    not_checked: Sequence[str] = (),
    script: str | None = None,
) -> Diagnosis:
    """Weigh every rule against a crash.

    `facts` add to those that the crash carries. `suspects` are faults near it, offered if no rule knows the
    error. `script` is the reader's own path to the program that crashed, for the commands that are suggested.
    """
    known = (*crash.facts, *facts)
    stack = Stack(crash, 0)
    have = {fact.name.partition(".")[0] for fact in known}
    script = shlex.quote(script or stack.script) if stack.script else "SCRIPT"
    candidates = differential(crash, rules, known)[:_MOST_FINDINGS]
    findings = (
        [_finding(each, have, script) for each in candidates]
        or _suspected(crash, rules, suspects, script)
        or [_unexplained(stack, have, script)]
    )
    title = crash.exception.headline
    return Diagnosis(
        title=title if len(title) <= _LONGEST_TITLE else title[:_LONGEST_TITLE] + "...",
        findings=tuple(findings),
        health=assess(findings, competing=True),
        crash=crash,
        user_frame=stack.user_frame,
        crossings=stack.crossings,
        next_step=_next_step(findings[0], candidates, have, script),
        not_checked=(*_gaps(crash, stack, have), *not_checked),
        listings=_also_recorded(crash, findings),
    )


def _also_recorded(crash: Crash, findings: Sequence[Finding]) -> tuple[Listing, ...]:
    cited = {evidence.text for finding in findings for evidence in finding.evidence}
    # That an uncaught error ended the program goes without saying.
    news = (fact for fact in crash.facts if fact.holds and fact.details.get("how") != "uncaught")
    lines = [fact.evidence.text for fact in news if fact.evidence.text not in cited]
    return (Listing("Recorded", "\n".join(lines)),) if lines else ()


def _next_step(best: Finding, candidates: Sequence[Candidate], have: set[str], script: str) -> str | None:
    if not candidates:
        return best.to_confirm
    if best.certainty != "possible":
        return best.fixes[0].text
    needs = [need for candidate in candidates for need in candidate.answer.needs]
    return " ".join(_ways_to_learn(needs, have, script)) or best.to_confirm


def _finding(candidate: Candidate, have: set[str], script: str) -> Finding:
    stack, answer = candidate.stack, candidate.answer
    evidence = answer.evidence or (_raised_at(stack),)
    finding = finding_for(candidate.rule, candidate.certainty, answer.values, evidence)
    to_confirm = None
    if candidate.certainty == "likely":
        to_confirm = _prove(script)
    elif candidate.certainty == "possible":
        steps = [finding.to_confirm, *_ways_to_learn(answer.needs, have, script)]
        to_confirm = " ".join(filter(None, steps)) or _rerun(script, have)
    frame = stack.user_frame or (stack.frames[-1] if stack.frames else None)
    return replace(finding, to_confirm=to_confirm, location=finding.location or (frame and frame.location))


def _suspected(crash: Crash, rules: Sequence[Rule], suspects: Sequence[Fact], script: str) -> list[Finding]:
    faults = check_findings(rules, crash.environment, suspects) if suspects else []
    places = {suspect.evidence.location for suspect in suspects}
    tie = Evidence("traceback", "The failing line reads that key")
    to_confirm = f"Mend it in a copy, and run `crashlab prove {script} --fix COPY`."
    return [
        replace(fault, certainty="possible", evidence=(*fault.evidence, tie), to_confirm=to_confirm)
        for fault in faults
        if fault.certainty == "likely" and fault.location in places
    ][:_MOST_FINDINGS]


def _ways_to_learn(needs: Sequence[str], have: set[str], script: str) -> list[str]:
    steps = []
    if "stack" in needs:
        steps.append("Paste the whole traceback.")
    versions = dict.fromkeys(need.removeprefix("version:") for need in needs if need.startswith("version:"))
    if versions:
        command = "`python -V`" if list(versions) == ["Python"] else "`pip freeze`"
        steps.append(f"Give the version of {' and '.join(versions)}: paste {command} too, or pass --project.")
    if "source" in needs and "source" not in have:
        steps.append("Pass --project DIR, so that the source can decide.")
    elif "source" in needs or "recording" in needs:
        steps.append(_rerun(script, have))
    return steps


def _rerun(script: str, have: set[str]) -> str:
    if "recording" in have:
        return f"Run {_prove(script)} to see which change makes it pass."
    return f"Run `crashlab run {script}` to record what leads up to it."


def _prove(script: str) -> str:
    return f"`crashlab prove {script}`"


def _raised_at(stack: Stack) -> Evidence:
    raised = stack.raised
    where = f" in {describe(raised.frames[-1])}" if raised.frames else ""
    message = raised.message.partition("\n")[0]
    quoted = f": {message[:_LONGEST_TITLE]}" if message else ""
    return Evidence("traceback", f"{raised.name or 'The error'} was raised{where}{quoted}")


def _unexplained(stack: Stack, have: set[str], script: str) -> Finding:
    user, last = stack.user_frame, stack.frames[-1] if stack.frames else None
    evidence = [_raised_at(stack)]
    if last is None:
        where, step = "The text shows no frames.", "Paste the whole traceback."
    elif user is None:
        where = "None of the frames is in your own code."
        step = f"Run {_prove(script)} to see whether another release passes."
    elif user is last:
        where = "It was raised in your own code."
        step = f"Start at {describe(user)}: check the values that reach that line. {_rerun(script, have)}"
    else:
        where = f"It was raised inside {last.owner.package or 'the standard library'}, called from your code."
        step = (
            f"Start at {describe(user)}: check what that line passes on. "
            f"Run {_prove(script)} to see whether another release or Python passes."
        )
        evidence.append(Evidence("traceback", f"Your last frame is {describe(user)}"))
    frame = user or last
    return Finding(
        rule=None,
        title="The cause is not known yet",
        explanation=f"No rule explains this crash. {where}",
        severity="high",
        certainty="possible",
        location=frame.location if frame else None,
        evidence=tuple(evidence),
        to_confirm=step,
    )


def _gaps(crash: Crash, stack: Stack, have: set[str]) -> list[str]:
    gaps = []
    if not stack.frames:
        gaps.append("The stack: the text shows no frames")
    elif not stack.complete:
        gaps.append("Frames that the text leaves out")
    if crash.environment.python is None:
        gaps.append("The Python version: not known")
    packages = dict.fromkeys(frame.owner.package for frame in stack.frames)
    if unknown := [name for name in packages if name and name not in crash.environment.packages]:
        gaps.append(f"The versions of {', '.join(unknown)}: not known")
    if "source" not in have:
        gaps.append("The source: none that matches this crash was given (--project)")
    return gaps
