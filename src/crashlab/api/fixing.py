"""From a capsule to a verified patch, or to none."""

import copy
import os
import re
import shlex
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

from crashlab.engines import ReleaseAccess
from crashlab.lab.edits import Edit, edited, edits_between, patch_of, without_litter
from crashlab.lab.process import Exit
from crashlab.lab.program import Program, files_in
from crashlab.lab.user_commands import run_command, start_repository
from crashlab.model import Diagnosis, cleaned
from crashlab.readers.capsules import Capsule
from crashlab.report import data_section, render_prompt

from .changes import Ruling
from .mechanical_fixes import mechanical_fixes
from .regression_tests import write_test
from .replaying import assert_fixed
from .verifying import Say, Verifier

_ATTEMPTS = 3
_OUTPUT_SHOWN = 2500
_VERIFICATION = """\
## Verify the fix

Edit the files in the current folder, which is a scratch copy of the project, and then exit. This \
replays the crash on them, offline:

    {replay}

When you exit, crashlab replays it too{tests}. The run must get through with the replies that it got, or \
ask again: stopping with a clearer error is not accepted. Nor is a change to what is asked before the \
crash, since only the old reply was recorded. Write no regression test: crashlab adds one. Install \
nothing: if you edit the requirements, crashlab builds an environment from them."""


@dataclass(frozen=True)
class FixPlan:
    capsule: Path
    project: Path
    agent: str | None = None
    """A shell command that reads the brief on standard input, and edits its working folder."""
    test: str | None = None
    python: str | None = None
    timeout: float = 900
    """For each run of `agent` or `test`."""


@dataclass(frozen=True)
class Mended:
    """A change that was verified."""

    plan: FixPlan
    capsule: Capsule
    program: Program
    diagnosis: Diagnosis
    summary: str
    ruling: Ruling
    edits: list[Edit]
    regression_test: list[Edit]
    recorded: list[str]
    """The recorded text that the regression test's capsule holds."""

    @property
    def patch(self) -> bytes:
        return patch_of([*self.edits, *self.regression_test])


class _Refused(Exception):
    """The message completes "refused: "."""


def fix(plan: FixPlan, say: Say) -> Mended | None:
    """Try the mechanical fixes, and then the agent. The project's own files are only read."""
    work = _Work(plan, say)
    refusals = []
    for summary, edits in mechanical_fixes(work.verifier, work.diagnosis, say):
        say(f"Trying: {summary}")
        try:
            return work.verified(summary, edits)
        except _Refused as refusal:
            say(f"Refused: {refusal}")
            refusals.append(data_section("Already tried, and refused", [summary, *str(refusal).splitlines()]))
    if plan.agent is None:
        say("No mechanical fix mends this crash. Name a coding agent with --with COMMAND.")
        return None
    for attempt in range(1, _ATTEMPTS + 1):
        say(f"Attempt {attempt} of {_ATTEMPTS}: running the agent in a scratch copy")
        ended, edits = work.ask(plan.agent, refusals)
        if ended.status is None:
            say(f"The agent had not ended after {plan.timeout:g} s, and was stopped. See --timeout.")
            return None
        if not edits:
            say(f"The agent exited with status {ended.status}, and changed nothing.\n{_output(ended)}")
            if ended.status:
                return None
        try:
            return work.verified("The agent's change", edits)
        except _Refused as refusal:
            say(f"Refused: {refusal}")
            change = patch_of(edits).decode(errors="replace")
            refusals += [
                data_section(f"Attempt {attempt} was refused and undone, because", str(refusal).splitlines()),
                data_section(f"What attempt {attempt} changed", change.splitlines()),
            ]
    return None


class _Work:
    def __init__(self, plan: FixPlan, say: Say) -> None:
        self._plan, self._say = plan, say
        self.verifier = Verifier(plan.capsule, plan.project, plan.python, say)
        self._source, self._program = self.verifier.source, self.verifier.program
        say("Diagnosing it")
        self.diagnosis = self.verifier.diagnosis(ReleaseAccess())
        cause = self.diagnosis.findings[0]
        say(f"Cause ({cause.certainty}): {cause.title}" if cause.engine else "The cause is not known")

    def ask(self, agent: str, refusals: list[str]) -> tuple[Exit, list[Edit]]:
        """How the agent ended, and what it changed. Each attempt starts from the project as it crashed."""
        with self.verifier.copy(self._program) as (folder, capsule):
            start_repository(folder)
            recording = capsule.read_bytes()
            brief = self._brief(capsule, refusals)
            ended = run_command(agent, folder, self._source.python, self._plan.timeout, brief)
            gone = [path for path in self._program.files if not (folder.parent / path).is_file()]
            left = self._program.changed({**dict.fromkeys(gone), **files_in(folder)})
            edits = without_litter(self._program, edits_between(self._program, left))
            now = capsule.read_bytes() if capsule.is_file() else None
        return ended, edits if now == recording else [*edits, Edit(f"../{capsule.name}", recording, now)]

    def _brief(self, capsule: Path, refusals: list[str]) -> str:
        def relative(text: str) -> str:
            """An agent that saw the real paths would edit the real files."""
            for home in {str(self._source.project), str(self._source.layout.root)} - {"/"}:
                text = re.sub(rf"(?<![\w./-]){re.escape(home)}/", "", text)
            return text.rstrip()

        replay = [sys.executable, "-m", "crashlab", "replay", capsule, "--python", self._source.python]
        tests = f", and runs `{cleaned(self._plan.test)}`, which must pass" if self._plan.test else ""
        parts = [
            relative(render_prompt([self.diagnosis], with_commands=False)),
            _VERIFICATION.format(replay=shlex.join(map(str, replay)), tests=tests),
            *map(relative, refusals),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def verified(self, summary: str, edits: list[Edit]) -> Mended:
        if not edits:
            raise _Refused("it changes nothing")
        ruling, python = self.verifier.ruling(edits, self._named_by_the_tests())
        if not ruling.is_fix:
            raise _Refused(ruling.reason)
        changed = edited(self._program, edits)
        if self._plan.test:
            self._run_tests(self._plan.test, changed, python)
        self._say("Writing its regression test")
        test, recorded = self._regression_test(changed, python)
        capsule = self._source.capsule
        return Mended(
            self._plan, capsule, self._program, self.diagnosis, summary, ruling, edits, test, recorded
        )

    def _named_by_the_tests(self) -> set[str]:
        """The files in the test command, unless they are the program itself, as in `python main.py`."""
        words = {os.path.normpath(word) for word in re.findall(r"[\w./-]+", self._plan.test or "")}
        loaded = {
            self._source.layout.moved(file, Path("/")).lstrip("/") for file in self._source.capsule.sources
        }
        return {word for word in words - loaded if f"app/{word}" in self._program.files}

    def _run_tests(self, command: str, changed: Program, python: Path) -> None:
        self._say("Running the tests")
        with self.verifier.copy(changed) as (folder, _):
            # If the project is installed in its environment, the copy must still come first.
            paths = [folder / path for path in (*self._source.layout.import_paths, "src", ".")]
            first = {"PYTHONPATH": os.pathsep.join([*map(str, paths), os.environ.get("PYTHONPATH", "")])}
            ended = run_command(command, folder, python, self._plan.timeout, more=first)
        if ended.status is None:
            raise _Refused(f"the tests had not ended after {self._plan.timeout:g} s")
        if ended.status:
            raise _Refused(f"the tests fail, with status {ended.status}:\n{_output(ended)}")

    def _regression_test(self, changed: Program, python: Path) -> tuple[list[Edit], list[str]]:
        """One that fails on the project as it is, and passes on the changed one."""
        source = copy.copy(self._source)
        with self.verifier.copy(self._program) as (source.project, _):
            # The path of an interpreter belongs in the test only if the user gave it, and it still fits.
            is_named = self._plan.python is not None and python == source.python
            file = source.project / _test_path(self.diagnosis, changed)
            written = write_test(source, self.verifier.replayed, file, portable=not is_named)
            edits = [
                Edit(path.relative_to(source.project).as_posix(), None, path.read_bytes())
                for path in (written.test, written.capsule)
            ]
        with self.verifier.copy(edited(changed, edits)) as (folder, _):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    assert_fixed(folder / edits[1].path, folder, str(python))
            except AssertionError as error:
                raise _Refused(f"its regression test fails: {cleaned(str(error))[:_OUTPUT_SHOWN]}") from error
        return edits, written.contents


def _test_path(diagnosis: Diagnosis, program: Program) -> str:
    assert diagnosis.crash is not None
    stem = f"tests/test_crash_{diagnosis.crash.fingerprint[-8:]}"
    while any(path.startswith(f"app/{stem}.") for path in program.files):
        stem += "_again"
    return f"{stem}.py"


def _output(ended: Exit) -> str:
    return cleaned(ended.stdout + ended.stderr)[-_OUTPUT_SHOWN:].strip()
