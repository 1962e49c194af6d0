"""Accept or refute changes to a project, each in the environment that it asks for."""

import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from msgspec import structs

from crashlab.engines import ReleaseAccess
from crashlab.lab.bench import CHARGES, Setup
from crashlab.lab.edits import Edit, edited, edits_between, tampering
from crashlab.lab.fixes import ProposedFix, changed_program, changes_requirements, fix_setup, read_fix
from crashlab.lab.patch import DoesNotApply
from crashlab.lab.program import Program, recorded_program
from crashlab.lab.subject import at_captured_releases, python_of, script_or_capsule
from crashlab.lab.working_copy import working_copy
from crashlab.model import Diagnosis, Experiment, InputError, cleaned
from crashlab.packages.budget import Budget
from crashlab.packages.installer import Installer
from crashlab.packages.script_header import script_metadata
from crashlab.packages.uv import NotInstallable
from crashlab.readers.capsules import write_capsule
from crashlab.storage.text import source_text

from .changes import Ruling, judge_change
from .diagnosing import diagnose_crashes
from .replaying import Replay, account
from .sources import read_sources

Say = Callable[[str], None]


class Verifier:
    """Holds the project and the capsule as they were when it was made, whatever happens to their files."""

    def __init__(self, capsule: Path, project: Path, python: str | None, say: Say) -> None:
        self._file, self._named, self._say = capsule, python, say
        self.source = source = Replay(capsule, project, python)
        self.program = recorded_program(source.capsule, source.project)
        say("Replaying the project as it is")
        self.replayed = source.run()
        if not self.replayed.fails_as_captured and python is None and source.capsule.packages:
            say("It does not crash in the project's environment, so building that of the capsule")
            installation = self.captured[0].installation
            assert installation is not None
            source.python = installation.python
            self.replayed = source.run()
        if not self.replayed.fails_as_captured:
            raise InputError(
                f"The project does not fail as the capsule did: {' '.join(account(self.replayed))}",
                "A fix can be verified only against the source and the releases that crashed.",
            )

    def diagnosis(self, releases: ReleaseAccess | None = None) -> Diagnosis:
        crashes = read_sources([str(self._file)])[0] if self.source.capsule.event else self.replayed.crashes
        if not crashes:
            raise InputError("The program failed without a traceback.", "Make it raise, and capture again.")
        return diagnose_crashes(crashes[:1], project=self.source.project, releases=releases)[0]

    def ruling(self, edits: Collection[Edit], judges: Collection[str] = ()) -> tuple[Ruling, Path]:
        """What a change does to the crash, and the interpreter that it ran with."""
        python = self.source.python
        if meddling := tampering(edits, judges):
            return Ruling("inconclusive", meddling), python
        changed = edited(self.program, edits)
        if self._needs_other_packages(changed):
            self._say("Building the environment that the change asks for")
            control, installer = self.captured
            assert control.installation is not None
            fix = ProposedFix("", b"", (), changed.files)
            setup = fix_setup(fix, control, control.installation, installer)
            if setup.obstacle:
                return Ruling("inconclusive", cleaned(f"it {setup.obstacle}")), python
            python = setup.installation.python if setup.installation else python
        self._say("Replaying the capsule with the change")
        with self.copy(self.program) as (before, capsule), self.copy(changed) as (after, _):
            ruling = judge_change(capsule, before, after, python=str(self.source.python), python_after=python)
        return Ruling(ruling.outcome, CHARGES.get(ruling.outcome, "") + ruling.reason), python

    @contextmanager
    def copy(self, program: Program) -> Iterator[tuple[Path, Path]]:
        """A scratch project, and a copy of the capsule beside it."""
        with working_copy(program) as folder:
            write_capsule(self.source.capsule, folder / "crash.capsule")
            yield folder / "app", folder / "crash.capsule"

    @cached_property
    def captured(self) -> tuple[Setup, Installer]:
        """The environment that crashed, built as `prove` builds it."""
        subject = script_or_capsule(self._file, self.source.project, self._named)
        python = python_of(self.source.capsule) or subject.recipe.interpreter()
        try:
            installer = subject.recipe.installer(Budget())
            recipe = at_captured_releases(subject.recipe, subject.program, installer, python)
            pins = recipe.resolve(installer, python)
            control = Setup("control", "python", python.series, python, pins, subject.program)
            control.installation = installer.install(python, pins)
        except NotInstallable as error:
            raise subject.recipe.unbuildable(error) from error
        return control, installer

    def _needs_other_packages(self, changed: Program) -> bool:
        before, after = (source_text(each.files.get(each.script, b"")) for each in (self.program, changed))
        try:
            return changes_requirements(self.program, changed) or script_metadata(before) != script_metadata(
                after
            )
        except InputError:  # Building it says what is wrong with the header.
            return True


def try_fix(capsule: Path, project: Path, fix: Path, *, python: str | None = None, say: Say) -> Diagnosis:
    """The capsule's diagnosis, with one experiment: a fix, in any form that `prove --fix` takes.

    A diff may be applied already, since an agent edits first and asks afterwards.
    """
    source = Replay(capsule, project, python)
    program = recorded_program(source.capsule, source.project)
    try:
        changed = changed_program(program, fix)
    except DoesNotApply as error:
        undoing = tuple(patch.reversed() for patch in read_fix(fix).patches)
        try:
            original = changed_program(program, ProposedFix("", b"", undoing)) if undoing else None
        except DoesNotApply:
            original = None
        if original is None:
            raise InputError(
                f"The fix does not apply: {error}.", "Make the diff from today's files."
            ) from error
        with tempfile.TemporaryDirectory(prefix="crashlab-") as scratch:
            original.write(Path(scratch))
            return _tried(Verifier(capsule, Path(scratch, "app"), str(source.python), say), program, fix)
    return _tried(Verifier(capsule, project, python, say), changed, fix)


def _tried(verifier: Verifier, changed: Program, fix: Path) -> Diagnosis:
    ruling, _ = verifier.ruling(edits_between(verifier.program, changed))
    outcome = "inconclusive" if ruling.outcome in ("swallowed", "removed") else ruling.outcome
    rows = (
        Experiment("control", "project", "as it crashed", 1, "same-crash", 1),
        Experiment("fix", "diff", fix.name, 1, outcome, int(outcome == "same-crash"), ruling.reason),
    )
    return structs.replace(verifier.diagnosis(), experiments=rows)
