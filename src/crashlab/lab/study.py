"""The plan of `crashlab prove`: which experiments, in what order."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crashlab.model import Boundary, Crash, Divergence, Environment, InputError, listed
from crashlab.packages.budget import Budget, OutOfTime
from crashlab.packages.cache import drop_unused_environments
from crashlab.packages.indexes import Indexes
from crashlab.packages.installer import Installation
from crashlab.packages.pythons import Python, find_python, other_pythons
from crashlab.packages.script_environment import read_recipe
from crashlab.packages.uv import NotInstallable
from crashlab.runtime import GUARDS, launch_command

from .bench import Bench, Setup
from .control import crashed_only_at_first, run_control
from .divergence import find_divergence
from .fixes import ProposedFix, fix_setup, read_fix
from .flip import Direction, Flip, attributed
from .package_search import PackageSearch
from .program import snapshot
from .results import Results, gather
from .suspects import Suspects, find_suspects
from .trial import Launcher, Runner
from .variations import Variations

_MOST_TRACED = 3
_MOST_JOBS = 8
_ONLY_AT_FIRST = (
    "Every experiment, so nothing could be proven: only the first run crashed in this way. It may have "
    "changed or used up something outside its folder. Have the script set up the state that it needs"
)


def _default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_JOBS)


@dataclass(frozen=True)
class Plan:
    """What the user asked for."""

    script: Path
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


class _Study:
    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self._plan = plan
        self._say = say
        self._recipe = read_recipe(plan.script, plan.python)
        self._program = snapshot(plan.script, self._recipe)
        self._fixes = [read_fix(path) for path in dict.fromkeys(plan.fixes)]
        self._python = find_python(plan.python) if plan.python else self._recipe.interpreter()
        self._bench: Bench | None = None
        self._search: PackageSearch | None = None
        self._flips: list[Flip] = []
        self._recorded: Crash | None = None
        self._involved: tuple[str, ...] = ()
        self._divergence: Divergence | None = None
        self._traced: list[Flip] = []
        self._not_checked: list[str] = []
        self._pending = ["the control"]
        self._repeatable = False

    def conduct(self, budget: Budget) -> None:
        bench = self._bench = self._set_up(budget)
        self._repeatable = run_control(bench)
        crash, installation = bench.crash_in(bench.control), bench.control.installation
        if not self._repeatable or crash is None or installation is None:
            return
        self._pending = ["fixes"] * bool(self._fixes) + ["other Pythons", "guards", "other releases"]
        if self._plan.record:
            self._recorded = bench.runner.record(installation, self._program, crash)
        if self._fixes:
            self._try_fixes(bench, installation)
            self._pending.pop(0)
        indexes = Indexes(bench.installer.uv)
        variations = Variations(self._recipe, bench.control, installation, bench.installer, indexes)
        suspects = find_suspects(crash, installation, self._program)
        self._involved = tuple(suspects.involved)
        search = self._search = PackageSearch(bench, variations, indexes, self._not_checked)
        self._try_pythons(bench, variations, suspects)
        self._pending.pop(0)
        self._try_guards(bench)
        self._pending[0] = "the branch where runs part"
        causes = [flip for flip in self._flips if flip.good.kind != "fix" and not flip.by_proxy]
        self._find_line(bench, causes)
        self._pending.pop(0)
        search.start_from(self._plan.expected(crash, installation.environment))
        search.conduct(suspects, self._plan.packages, explained=bool(causes))
        self._pending[0] = "the branch where runs part"
        # A later run may have shown that the crash is a race after all, which raises the bar.
        for flip in self._all_flips():
            if not bench.differ(flip.good, flip.bad):
                bench.confirm(flip.good, flip.bad)
        flips = [*search.flips, *self._flips]
        # A release that only pulls the fix in differs in many lines that have nothing to do with the crash.
        self._find_line(bench, [flip for flip in flips if not flip.by_proxy] or flips)

    def _set_up(self, budget: Budget) -> Bench:
        plan, recipe, python = self._plan, self._recipe, self._python
        if python is None:
            raise InputError(
                f"There is no Python {plan.python} on this machine, or it is older than 3.8.",
                "Give --python a version that is installed, or the path of an interpreter.",
            )
        reach = "Every run" if plan.live else "Only the first run"
        self._say(f"Running {plan.script} many times, for up to {plan.budget:g} s")
        self._say(f"{reach} may reach the outside world")
        self._say(f"Variables passed on: {', '.join(plan.variables) or 'none (see --env)'}")
        self._say(f"Building an environment on Python {python.version} from {recipe.source}")
        drop_unused_environments()
        try:
            installer = recipe.installer(budget)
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

    def _try_fixes(self, bench: Bench, installation: Installation) -> None:
        def attempt(fix: ProposedFix) -> None:
            setup = fix_setup(fix, bench.control, installation, bench.installer)
            if bench.screen(setup) == "passes" and bench.confirm(setup, bench.control):
                self._flips.append(Flip(setup, bench.control))

        bench.each(attempt, self._fixes)

    def _try_pythons(self, bench: Bench, variations: Variations, suspects: Suspects) -> None:
        control, pythons = bench.control, other_pythons(bench.control.python)
        if not pythons:
            self._not_checked.append("Other Pythons: none is installed (try `uv python install`)")
        setups: dict[Python, Setup] = {}

        def attempt(python: Python) -> None:
            setups[python] = variations.on_python(python, held=suspects.involved)
            bench.screen(setups[python])

        bench.each(attempt, pythons)
        newer = [setups[python] for python in pythons if python.release > control.python.release]
        older = [setups[python] for python in reversed(pythons) if python.release < control.python.release]
        sides: dict[Direction, list[Setup]] = {"newer": newer, "older": older}
        for direction, outwards in sides.items():
            bad = bench.control_as("python", "python", control.value)
            for setup in outwards:
                if bench.outcome(setup) == "passes" and bench.confirm(setup, bad):
                    self._flips.append(attributed(Flip(setup, bad, direction), bench))
                    break
                if bench.outcome(setup) == "same-crash":
                    bad = setup

    def _try_guards(self, bench: Bench) -> None:
        def guarded(name: str, value: str, guards: list[str]) -> Setup:
            return replace(bench.control.varied("guard", name, value), launcher=_with_guards(guards))

        setups = [guarded(name, "on", [name]) for name in GUARDS]
        bench.each(bench.screen, setups)
        # The runtime changes timing by itself, so a guard is compared with the runtime and no guard.
        unguarded = guarded("none", "runtime only", [])
        for setup in setups:
            if bench.outcome(setup) == "passes" and bench.confirm(setup, unguarded):
                self._flips.append(Flip(setup, unguarded))

    def _find_line(self, bench: Bench, flips: list[Flip]) -> None:
        for flip in flips:
            if self._divergence is None and flip not in self._traced and len(self._traced) < _MOST_TRACED:
                self._say(f"Tracing a failing run and one with {flip.good.label}")
                self._divergence = find_divergence(flip, bench)
                self._traced.append(flip)

    def _all_flips(self) -> list[Flip]:
        return [*self._flips, *(self._search.flips if self._search else ())]

    def results(self, cut_short: str | None) -> Results:
        not_checked = sorted(set(self._not_checked))
        if cut_short:
            not_checked.insert(0, f"All or part of {', '.join(self._pending)}: {cut_short}")
        if self._program.left_out:
            not_checked.append(f"{self._program.left_out} files: too many or too big for a working copy")
        if self._traced and not self._divergence:
            not_checked.append("The branch where runs part: none differs in the functions on the stack")
        stopped = tuple(dict.fromkeys(self._bench.runner.stopped)) if self._bench else ()
        if stopped:
            not_checked.insert(0, self._why_stopped(stopped))
        elif self._bench and crashed_only_at_first(self._bench):
            not_checked.insert(0, _ONLY_AT_FIRST)
        bare = Results(self._plan.script, self._recipe.root, (), tuple(not_checked), finished=not cut_short)
        if self._bench is None:
            return bare
        newest = self._search.newest if self._search else []
        gathered = gather(bare, self._bench, self._all_flips(), newest, self._recorded)
        return replace(
            gathered,
            involved=self._involved,
            divergence=self._divergence if gathered.flips else None,
            stopped=stopped,
        )

    def _why_stopped(self, stopped: tuple[str, ...]) -> str:
        lost = "Some experiments" if self._repeatable else "Every experiment, so nothing could be proven"
        return (
            f"{lost}: the script tried to {listed(stopped)}. Only its first run may reach outside, so it was "
            "stopped. Have it start stand-ins of its own and write within its folder or, if it is safe to "
            "repeat all that it does a hundred times, add --live"
        )


def _with_guards(guards: list[str]) -> Launcher:
    return lambda python, arguments: launch_command(str(python), arguments, guards=guards)
