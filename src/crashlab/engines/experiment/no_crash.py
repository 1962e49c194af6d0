"""A script that gave the lab nothing to study: it passed, hung, or never got to run."""

import re

from crashlab.lab import Results
from crashlab.lab.trial import STACK_DUMP
from crashlab.model import Evidence, Examination, Frame, Hypothesis, Listing, Need

_DUMPED_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (.+)', re.MULTILINE)
_NOTHING_TO_PROVE = (
    "There is nothing to prove. If it crashes elsewhere, pin the releases and the Python used there, pass "
    "its variables with --env, and let the error reach the top of the script."
)
_ALREADY_MENDED = (
    "Today's source does not crash on this capsule. Prove it on the source that crashed, with later changes "
    "as --fix."
)


def again(results: Results, option: str) -> str:
    """The study's command with one more option. Whatever follows a module's name is the module's."""
    options = f"{results.project_option} {option}".strip()
    if results.program.startswith("-m "):
        return f"crashlab prove {options} {results.program}"
    return f"crashlab prove {results.program} {options}"


def without_crash(results: Results) -> Examination:
    if results.hang is not None:
        stacks = results.hang.partition(STACK_DUMP)[2].partition("\nExtension modules:")[0].strip()
        return Examination(
            hypotheses=(_hang(stacks, results.experiments[0].note),),
            needs=(
                Need(
                    "experiment", again(results, "--timeout SECONDS"), "If it is only slow, raise --timeout."
                ),
            ),
            listings=(Listing("Where it was when it was stopped", stacks),) if stacks else (),
        )
    if results.replayed and any(row.trials for row in results.experiments):
        return Examination(needs=(Need("experiment", again(results, "--fix FILE"), _ALREADY_MENDED),))
    if any(row.trials for row in results.experiments):
        needs = [Need("experiment", again(results, "--env NAME"), _NOTHING_TO_PROVE)]
        if any(attempt.startswith(("connect", "look up")) for attempt in results.stopped):
            command = f"crashlab run --capture crash.capsule {results.program}"
            text = (
                f"If only some replies make it crash, run `{command}` until one does, and prove that capsule."
            )
            needs.append(Need("capsule", command, text))
        return Examination(needs=tuple(needs))
    longer = "Run again with a longer --budget: downloads are cached."
    return Examination(needs=(Need("experiment", again(results, "--budget SECONDS"), longer),))


def _hang(stacks: str, note: str) -> Hypothesis:
    frames = [Frame(file, int(line), function) for file, line, function in _DUMPED_FRAME.findall(stacks)]
    own = next((frame for frame in frames if frame.owner.origin == "user"), None)
    seen = [Evidence("experiment", f"The script {note}")]
    if own:
        seen.append(
            Evidence("experiment", f"Your code was in {own.function}, at line {own.line}", own.location)
        )
    return Hypothesis(
        engine="experiment",
        story="hang",
        standing="open",
        title="The script hangs",
        explanation="It neither ended nor crashed within its time limit, so no experiment was run.",
        severity="high",
        dimension="control-flow",
        location=own.location if own else None,
        evidence=tuple(seen),
        to_confirm="If it is only slow, raise --timeout.",
    )
