"""Judge one change against a capsule, in the time of one replay."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from crashlab.frameworks.recordings import read_recording
from crashlab.lab.fixes import changed_program, changes_requirements
from crashlab.lab.patch import DoesNotApply
from crashlab.lab.program import Program, recorded_program
from crashlab.lab.rulings import Comparison, Run
from crashlab.lab.runner import Runner
from crashlab.lab.trial import Ruling, captured_crash
from crashlab.model import Raised, cleaned

from .replaying import Replay

__all__ = ["Ruling", "judge_change"]

_LONGEST_MESSAGE = 300


def judge_change(
    capsule: str | os.PathLike[str],
    project: str | os.PathLike[str],
    change: str | Path,
    *,
    python: str | None = None,
    python_after: Path | None = None,
    timeout: float = 120,
) -> Ruling:
    """Replay the project as it is and with a change, offline, and say what the change did to the crash.

    `change` is the text of a unified diff, or the Path of one or of a changed copy of the project. Both runs
    are made in copies, with the project's interpreter or `python`. The reason may quote the error's message.
    `python_after` is that of an environment with the requirements as the change leaves them.
    """
    source = Replay(capsule, project, python)
    program = recorded_program(source.capsule, source.project)
    try:
        changed = changed_program(program, change)
    except DoesNotApply as error:
        return Ruling("inconclusive", f"it does not apply: {error}")

    def run(each: Program, errors: Sequence[Raised]) -> Run:
        interpreter = python_after if python_after and each is changed else source.python
        return Run(
            each, Runner(timeout, follows=[raised.name for raised in errors]).replay(interpreter, each)
        )

    if source.capsule.event:
        errors = read_recording(source.capsule.event).exceptions
        with ThreadPoolExecutor(2) as pool:
            before, after = pool.map(run, (program, changed), (errors, errors))
    else:
        # A test runner caught the error, so only a run tells which one to follow.
        errors = tuple(raised for crash in run(program, ()).trial.crashes for raised in crash.exceptions)
        before, after = run(program, errors), run(changed, errors)
    crash = captured_crash(before.trial)
    if before.trial.status is None:
        return Ruling("inconclusive", f"even without it, the replay did not end within {timeout:g} s")
    if crash is None:
        return Ruling("inconclusive", "without it, the project does not crash as the capsule did")
    ruling = Comparison(crash, before, after).ruling()
    if not (ruling.is_fix or python_after) and changes_requirements(program, changed):
        return Ruling("inconclusive", "it changes the requirements, which only `crashlab prove` installs")
    if ruling.outcome in ("same-crash", "other-crash"):
        message = after.trial.crashes[-1].exception.message[:_LONGEST_MESSAGE]
        ruling = replace(ruling, reason=f"{ruling.reason}: {message}" if message else ruling.reason)
    return replace(ruling, reason=cleaned(ruling.reason))
