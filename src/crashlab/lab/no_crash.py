"""The report on a script that gave the lab nothing to study: it passed, hung, or never got to run."""

import re

from crashlab.model import Diagnosis, Evidence, Finding, Frame, Health, Listing

from .results import Results
from .trial import STACK_DUMP

_DUMPED_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)', re.MULTILINE)


def without_crash(results: Results) -> Diagnosis:
    """The caller scores its health."""
    name, runs = results.script.name, sum(row.trials for row in results.experiments)
    findings: tuple[Finding, ...] = ()
    listings: tuple[Listing, ...] = ()
    if results.hang is not None:
        title, step = f"{name} did not finish, and was stopped", "If it is only slow, raise --timeout."
        stacks = results.hang.partition(STACK_DUMP)[2].partition("\nExtension modules:")[0].strip()
        findings = (_hang(stacks, results.experiments[0].note, step),)
        listings = (Listing("Where it was when it was stopped", stacks),) if stacks else ()
    elif runs:
        title = f"{name} did not crash in {runs} runs" if runs > 1 else f"{name} did not crash in 1 run"
        step = (
            "There is nothing to prove. If it crashes elsewhere, pin the releases and the Python used "
            "there, pass its variables with --env, and let the error reach the top of the script."
        )
    else:
        title, step = f"{name} has not been run", "Run again with a longer --budget: downloads are cached."
    return Diagnosis(
        title=title,
        findings=findings,
        health=Health(None, {}),
        next_step=step,
        not_checked=results.not_checked,
        experiments=results.experiments,
        listings=listings,
    )


def _hang(stacks: str, note: str, step: str) -> Finding:
    frames = [Frame(file, int(line), function) for file, line, function in _DUMPED_FRAME.findall(stacks)]
    own = next((frame for frame in frames if frame.owner.origin == "user"), None)
    seen = [Evidence("experiment", f"The script {note}")]
    if own:
        seen.append(
            Evidence("experiment", f"Your code was in {own.function}, at line {own.line}", own.location)
        )
    return Finding(
        rule=None,
        title="The script hangs",
        explanation="It neither ended nor crashed within its time limit, so no experiment was run.",
        severity="high",
        certainty="possible",
        dimension="control-flow",
        location=own.location if own else None,
        evidence=tuple(seen),
        to_confirm=step,
    )
