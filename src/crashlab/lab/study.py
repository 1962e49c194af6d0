"""The plan of `crashlab prove`: which experiments, in what order."""

import os
import shlex
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from crashlab.frameworks.recordings import read_recording
from crashlab.model import Boundary, CapsulePlace, Crash, Divergence, Environment, InputError, counted, listed
from crashlab.packages.budget import Budget, OutOfTime
from crashlab.packages.cache import drop_unused_environments
from crashlab.packages.indexes import Indexes
from crashlab.packages.installer import Installation, Installer
from crashlab.packages.pythons import Python, find_python, other_pythons
from crashlab.packages.recipe import Recipe
from crashlab.packages.uv import NotInstallable

from .bench import Bench, Setup
from .control import crashed_only_at_first, run_control
from .divergence import find_divergence
from .fixes import fix_setup, read_fix
from .flip import Flip
from .guard_search import guard_flips
from .package_search import PackageSearch
from .python_search import PythonSearch
from .reply_search import ReplySearch
from .results import Results, gather
from .runner import Runner
from .subject import Subject, at_captured_releases, module, python_of, script_or_capsule
from .suspects import find_suspects
from .variations import Variations

_MOST_TRACED = 3
_TRACING_ORDER = ("python", "guard", "package", "fix")
_MOST_JOBS = 8
_OLDEST_TO_REPLAY = (3, 10)
_ONLY_AT_FIRST = (
    "Every experiment, so nothing could be proven: only the first run crashed in this way. It may have "
    "changed or used up something outside its folder. Have the script set up the state that it needs"
)
_NOT_AS_CAPTURED = (
    "Every experiment, so nothing could be proven: the project does not crash as the capsule did. "
    "`crashlab replay` shows how it ends. Prove it on the source that crashed, with later changes as --fix"
)


def _default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_JOBS)


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    script: Path | None
    """A script or a capsule. None with `module`."""
    arguments: tuple[str, ...] = ()
    fixes: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    python: str | None = None
    packages: tuple[str, ...] = ()
    """Packages to search whether or not the crash points at them."""
    budget: float = 600
    timeout: float = 60
    jobs: int | None = None
    record: bool = True
    """Whether to run the control once under the flight recorder, whose facts only rules can use."""
    live: bool = False
    """Whether every run may reach the outside world. Otherwise only the first may."""
    expected: Callable[[Crash, Environment], Sequence[Boundary]] = lambda crash, environment: ()
    """Where the crash is thought to begin and end. Those releases are tried first."""
    module: str | None = None
    project: Path | None = None
    """By default a script's own, and for a module or a capsule the current folder."""


def study(plan: Plan, say: Callable[[str], None] = lambda _: None) -> Results:
    """Run the experiments. At the end of the budget or on Ctrl-C, return what is known."""
    work, budget = _Study(plan, say), Budget(plan.budget)
    errors: list[BaseException] = []
    done = threading.Event()

    def conduct() -> None:
        try:
            work.conduct(budget)
        except BaseException as error:
            errors.append(error)
        finally:
            done.set()

    # In a thread, so that Ctrl-C lands here and never in the middle of a clean-up.
    ending = f"the budget of {plan.budget:g} s ran out"
    threading.Thread(target=conduct).start()
    while not done.is_set():
        try:
            done.wait(0.2)
        except KeyboardInterrupt:
            budget.end()
            ending = "the study was interrupted"
    if errors and not isinstance(errors[0], OutOfTime):
        raise errors[0]
    return work.results(ending if errors else None)


def _subject(plan: Plan) -> Subject:
    if plan.module is not None:
        return module(plan.module, plan.arguments, plan.project, plan.python)
    assert plan.script is not None
    subject = script_or_capsule(plan.script, plan.project, plan.python)
    if subject.program.recording and plan.arguments:
        raise InputError("A capsule holds its own arguments.", "Leave out what follows its name.")
    return subject


class _Study:
    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self._plan = plan
        self._say = say
        self._subject = _subject(plan)
        self._recipe, self._program = self._subject.recipe, self._subject.program
        self._fixes = [read_fix(path) for path in dict.fromkeys(plan.fixes)]
        self._not_checked: list[str] = []
        self._python = find_python(plan.python) if plan.python else self._own_python()
        self._replies: ReplySearch | None = None
        self._bench: Bench | None = None
        self._search: PackageSearch | None = None
        self._on_other_pythons: Future[list[Setup]] = Future()
        self._pythons: PythonSearch | None = None
        self._fixed: list[Flip] = []
        self._guarded: list[Flip] = []
        self._recorded: Crash | None = None
        self._involved: tuple[str, ...] = ()
        self._divergence: Divergence | None = None
        self._has_traced = False
        self._pending = ["the control"]
        self._repeatable = False

    def _own_python(self) -> Python:
        capsule = self._program.recording and self._program.recording.capsule
        if capsule and (python := python_of(capsule)):
            return python
        if capsule and capsule.python:
            self._not_checked.append(
                f"Python {capsule.python}, which crashed: none of its series is installed"
            )
        return self._recipe.interpreter()

    def conduct(self, budget: Budget) -> None:
        bench = self._bench = self._set_up(budget)
        installation = bench.control.installation
        assert installation is not None
        indexes = Indexes(bench.installer.uv)
        # The first runs go one at a time. Meanwhile the other Pythons are found, and resolved for.
        with ThreadPoolExecutor(1) as spare:
            spare.submit(other_pythons, bench.control.python)
            made = spare.submit(
                Variations, self._recipe, bench.control, installation, bench.installer, indexes
            )

            def prepare() -> None:
                self._on_other_pythons = spare.submit(lambda: self._vary_python(bench, made.result()))

            self._repeatable = run_control(bench, on_crash=prepare)
            self._refuse_a_missing_module(bench)
            if self._repeatable:
                self._experiment(bench, installation, made.result(), indexes)

    def _refuse_a_missing_module(self, bench: Bench) -> None:
        if self._plan.module and f"No module named {self._plan.module}\n" in bench.control.trials[0].stderr:
            raise InputError(
                f"There is no module {self._plan.module} in {self._recipe.source}, or in the project.",
                "Add it to the project's requirements, or give --python an environment that has it.",
            )

    def _experiment(
        self, bench: Bench, installation: Installation, variations: Variations, indexes: Indexes
    ) -> None:
        crash = bench.crash_in(bench.control)
        assert crash is not None
        self._pending = ["other Pythons", "guards", "other releases"]
        if bench.baseline:
            self._pending.insert(0, "changes to the replies")
        if self._fixes:
            self._pending.insert(0, "fixes")
        suspects = find_suspects(crash, installation, self._program)
        self._involved = tuple(suspects.involved)
        search = self._search = PackageSearch(bench, variations, indexes, suspects, self._not_checked)
        # While one step waits for a single run or for the index, another has the other cores.
        bench.together(
            partial(self._try_fixes_and_replies, bench, crash, installation),
            partial(self._try_guards, bench, search),
            partial(self._try_pythons, bench),
            partial(self._record, bench, crash, installation),
        )
        self._pending.append("the branch where runs part")
        self._try_releases(bench, search, crash, installation)
        # A change that only brings the cure along counts if no other does.
        flips = [flip for flip in self._all_flips() if not flip.by_proxy] or self._all_flips()
        # A later run may also have shown that the crash is a race after all, which raises the bar.
        for flip in flips:
            for good in flip.passing:
                if not bench.differ(good, flip.bad):
                    bench.confirm(good, flip.bad)
        self._find_line(bench, flips)

    def _set_up(self, budget: Budget) -> Bench:
        plan, recipe, python = self._plan, self._recipe, self._python
        if python is None:
            raise InputError(
                f"There is no Python {plan.python} on this machine, or it is older than 3.8.",
                "Give --python a version that is installed, or the path of an interpreter.",
            )
        reach = "Every run" if plan.live else "Only the first run"
        if self._program.recording and not plan.live:
            reach = "No run"
        self._say(f"Running {self._subject.command} many times, for up to {plan.budget:g} s")
        self._say(f"{reach} may reach the outside world")
        self._say(f"Variables passed on: {', '.join(plan.variables) or 'none (see --env)'}")
        drop_unused_environments()
        try:
            installer = recipe.installer(budget)
            if self._program.recording:
                recipe = self._recipe = self._as_captured(installer, python)
            self._say(f"Building an environment on Python {python.version} from {recipe.source}")
            pins = recipe.resolve(installer, python, fresh=True)
            control = Setup("control", "python", python.series, python, pins, self._program)
            control.installation = installer.install(python, pins)
        except NotInstallable as error:
            raise recipe.unbuildable(error) from error
        if unknown := [name for name in plan.packages if name not in pins]:
            raise InputError(
                f"{', '.join(unknown)} is not in the script's environment.",
                "Give --package the name of a distribution that the script installs.",
            )
        runner = Runner(plan.timeout, budget, plan.arguments, plan.variables, plan.live)
        return Bench(control, installer, runner, plan.jobs or _default_jobs(), self._say)

    def _as_captured(self, installer: Installer, python: Python) -> Recipe:
        if python.release < _OLDEST_TO_REPLAY:
            raise InputError(
                f"A replay cannot run on Python {python.series}.", "Give --python 3.10 or later."
            )
        try:
            return at_captured_releases(self._recipe, self._program, installer, python)
        except NotInstallable as error:
            self._not_checked.append(f"The capsule's releases, so the project's were used: {error.gist}")
            return self._recipe

    def _record(self, bench: Bench, crash: Crash, installation: Installation) -> None:
        # A replay runs under the flight recorder anyway.
        if self._plan.record and not bench.control.program.recording:
            with bench.turn:
                self._recorded = bench.runner.record(installation, self._program, crash)

    def _try_fixes_and_replies(self, bench: Bench, crash: Crash, installation: Installation) -> None:
        if self._fixes:
            self._try_fixes(bench, installation)
            self._pending.remove("fixes")
        if bench.control.program.recording and bench.baseline:
            self._try_replies(bench, crash)
            self._pending.remove("changes to the replies")

    def _try_fixes(self, bench: Bench, installation: Installation) -> None:
        setups = [fix_setup(fix, bench.control, installation, bench.installer) for fix in self._fixes]
        # Each gets its first run before any gets its tenth, in case the budget is short.
        bench.each(bench.screen, setups)
        passing = [setup for setup in setups if bench.outcome(setup) == "passes"]
        if passing and not bench.control.program.recording:
            bench.take_baseline()
            bench.each(bench.look_for_swallowing, passing if bench.baseline else [])

        def confirm(setup: Setup) -> None:
            if bench.outcome(setup) == "passes" and bench.confirm(setup, bench.control):
                self._fixed.append(Flip(setup, bench.control))

        bench.each(confirm, passing)

    def _try_replies(self, bench: Bench, crash: Crash) -> None:
        self._say("Taking out and mending parts of the last replies")
        search = self._replies = ReplySearch(bench, crash)
        search.conduct()
        if search.runs and not search.found:
            tried = counted(search.runs, "change")
            self._not_checked.append(f"Other changes to the replies: of {tried}, none stopped the crash")

    def _vary_python(self, bench: Bench, variations: Variations) -> list[Setup]:
        control, crash = bench.control, bench.crash_in(bench.control)
        assert crash is not None
        assert control.installation is not None
        pythons = other_pythons(control.python)
        if control.program.recording:
            pythons = [python for python in pythons if python.release >= _OLDEST_TO_REPLAY]
        held = find_suspects(crash, control.installation, self._program).involved
        return bench.each(partial(variations.on_python, held=held), pythons)

    def _try_pythons(self, bench: Bench) -> None:
        setups = self._on_other_pythons.result()
        if not setups:
            self._not_checked.append("Other Pythons: none is installed (try `uv python install`)")
        self._pythons = PythonSearch(bench, setups)
        self._pythons.conduct()
        self._pending.remove("other Pythons")

    def _try_guards(self, bench: Bench, search: PackageSearch) -> None:
        for flip in guard_flips(bench):
            self._guarded.append(flip)
        self._pending.remove("guards")
        if self._guarded:
            search.try_upgrading()

    def _try_releases(
        self, bench: Bench, search: PackageSearch, crash: Crash, installation: Installation
    ) -> None:
        pythons = self._pythons
        assert pythons is not None
        search.search_named(self._plan.packages)
        if not self._guarded and all(flip.by_proxy for flip in pythons.flips):
            search.conduct(self._plan.expected(crash, installation.environment))
            if not (search.flips or pythons.flips):
                pythons.try_the_rest()
        elif not self._guarded:  # With a guard, upgrading has been tried already.
            search.try_upgrading()
        if spared := listed(search.spared):
            self._not_checked.append(
                f"Some releases of {spared}: the cause was settled first (--package searches in full)"
            )
        self._pending.remove("other releases")

    def _find_line(self, bench: Bench, flips: list[Flip]) -> None:
        for flip in sorted(flips, key=lambda flip: _TRACING_ORDER.index(flip.good.kind))[:_MOST_TRACED]:
            if flip.is_traced:
                self._divergence = flip.divergence
            else:
                self._say(f"Tracing a failing run and one with {flip.good.label}")
                self._divergence = find_divergence(flip, bench)
            self._has_traced = True
            if self._divergence:
                return

    def _all_flips(self) -> list[Flip]:
        releases = self._search.flips if self._search else []
        pythons = self._pythons.flips if self._pythons else []
        return [*releases, *self._fixed, *pythons, *self._guarded]

    def results(self, cut_short: str | None) -> Results:
        not_checked = sorted(set(self._not_checked))
        if cut_short:
            not_checked.insert(0, f"All or part of {', '.join(self._pending)}: {cut_short}")
        if self._program.left_out:
            not_checked.append(f"{self._program.left_out} files: too many or too big for a working copy")
        if self._has_traced and not self._divergence:
            not_checked.append("The branch where runs part: none differs in the functions on the stack")
        stopped = tuple(dict.fromkeys(self._bench.runner.stopped)) if self._bench else ()
        if stopped:
            not_checked.insert(0, self._why_stopped(stopped))
        elif self._bench and crashed_only_at_first(self._bench):
            not_checked.insert(0, _ONLY_AT_FIRST)
        subject, bench = self._subject, self._bench
        unrepeated = self._unrepeated()
        if unrepeated and not stopped:
            not_checked.insert(0, _NOT_AS_CAPTURED)
        option = f"--project {shlex.quote(str(self._plan.project))}" if self._plan.project else ""
        bare = Results(
            subject.name, subject.command, option, self._recipe.root, (), tuple(not_checked), not cut_short
        )
        if bench is None:
            return bare
        self._say(f"{counted(len(bench.runner.statuses), 'run')} in all")
        newest = self._search.newest if self._search else []
        gathered = gather(bare, bench, self._all_flips(), newest, self._recorded)
        part = self._replies and self._replies.found
        is_confirmed = part and bench.differ(part.setup, bench.control)
        crash = gathered.crash or unrepeated
        if crash and self._program.recording:
            crash = structs.replace(crash, capsule=CapsulePlace(str(self._plan.script)))
        return replace(
            gathered,
            crash=crash,
            involved=self._involved,
            divergence=self._divergence if gathered.flips else None,
            stopped=stopped,
            replayed=bench.control.program.recording is not None,
            deciding_part=(part, bench.contrast(part.setup, bench.control))
            if part and is_confirmed
            else None,
        )

    def _unrepeated(self) -> Crash | None:
        """The crash in a capsule whose replay failed in another way, without the values that it may hold."""
        recording, bench = self._program.recording, self._bench
        if not (recording and recording.capsule.event and bench and bench.target is None):
            return None
        if not any(trial.status for trial in bench.control.trials):
            return None
        return structs.replace(read_recording(recording.capsule.event), facts=(), shapes=None)

    def _why_stopped(self, stopped: tuple[str, ...]) -> str:
        lost = "Some experiments" if self._repeatable else "Every experiment, so nothing could be proven"
        return (
            f"{lost}: the script tried to {listed(stopped)}, which no replay can stand in for, so it was "
            "stopped. Have it start stand-ins of its own and write within its folder or, if it is safe to "
            "repeat that a hundred times, add --live"
        )
