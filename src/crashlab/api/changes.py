"""Judge one change against a capsule, in the time of one replay."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from crashlab.lab.fixes import changed_program, changes_requirements
from crashlab.lab.patch import DoesNotApply
from crashlab.lab.program import recorded_program
from crashlab.lab.rulings import Ruling, Run, rule_on
from crashlab.lab.trial import Runner, captured_crash
from crashlab.model import cleaned

from .replaying import Replay

__all__ = ["Ruling", "judge_change"]


def judge_change(
    capsule: str | os.PathLike[str],
    project: str | os.PathLike[str],
    change: str | Path,
    *,
    python: str | None = None,
    timeout: float = 120,
) -> Ruling:
    """Replay the project as it is and with a change, offline, and say what the change did to the crash.

    `change` is the text of a unified diff, or the Path of one or of a changed copy of the project. Both runs
    are made in copies, with the project's interpreter or `python`. The reason may quote the error's message.
    """
    source = Replay(capsule, project, python)
    program = recorded_program(source.capsule, source.project)
    try:
        changed = changed_program(program, change)
    except DoesNotApply as error:
        return Ruling("inconclusive", f"it does not apply: {error}")
    runner = Runner(timeout)
    with ThreadPoolExecutor(2) as pool:
        before, after = pool.map(
            lambda each: Run(each, runner.replay(source.python, each, followed=True)), (program, changed)
        )
    crash = captured_crash(before.trial)
    if crash is None:
        return Ruling("inconclusive", "without it, the project does not crash as the capsule did")
    ruling = rule_on(crash, before, after)
    if not ruling.is_fix and changes_requirements(program, changed):
        return Ruling("inconclusive", "it changes the requirements, which only `crashlab prove` installs")
    return replace(ruling, reason=cleaned(ruling.reason))
