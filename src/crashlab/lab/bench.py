"""Running set-ups, counting their outcomes, and deciding when a difference is real."""

import re
import textwrap
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, TypeVar

from crashlab.model import Crash, Experiment, Outcome, counted, listed
from crashlab.packages.installer import Installation, Installer, Pins
from crashlab.packages.pythons import Python
from crashlab.packages.uv import NotInstallable

from .program import Program
from .quick_exit import quick_exit
from .rulings import Comparison, Run
from .runner import Launcher, Runner
from .sameness import Signature, signature
from .significance import RACE_LEVEL, STEADY_LEVEL, chance_of_clean_runs, runs_to_screen
from .trial import Ruling, Trial

Kind = Literal["control", "python", "package", "guard", "fix", "reply"]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_LEAST_CLEAN_RUNS = 5
_LEAST_RECURRENCES = 2
_TURNS_IN_A_RACE = 3
_PATIENCE = 5
_MOST_CLEAN_RUNS = 500
_LONGEST_NOTE = 120
CHARGES = {"swallowed": "it only swallows the error: ", "removed": "it removes the call that failed: "}


@dataclass(eq=False)
class Setup:
    """The control with a change, and how its runs went."""

    kind: Kind
    name: str
    value: str
    python: Python
    pins: Pins
    program: Program
    launcher: Launcher | None = None
    patched: Mapping[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    obstacle: str | None = None
    """Why it cannot be run."""
    installation: Installation | None = None
    trials: list[Trial] = field(default_factory=list)
    together: tuple[str, ...] = ()
    """The guards or packages, if it changes several at once to clear them all with one run."""

    def varied(self, kind: Kind, name: str, value: str) -> "Setup":
        """A copy that has not run yet."""
        return Setup(kind, name, value, self.python, self.pins, self.program)

    @property
    def stopped(self) -> list[Trial]:
        """The runs that tried to reach outside."""
        return [trial for trial in self.trials if trial.stopped]

    @property
    def ruling(self) -> Ruling | None:
        """The least favourable of its runs'."""
        rulings = [trial.ruling for trial in self.trials if trial.ruling and not trial.stopped]
        return min(rulings, key=lambda ruling: (ruling.is_fix, ruling.outcome == "passes"), default=None)

    @property
    def label(self) -> str:
        if self.together and self.kind == "guard":
            return "all guards"
        if self.together:
            return listed(f"{name} {self.pins[name]}" for name in self.together)
        labels = {"guard": f"the guard {self.name}", "python": f"Python {self.value}", "fix": self.value}
        return labels.get(self.kind, f"{self.name} {self.value}")


@dataclass(frozen=True)
class Contrast:
    """The runs behind a flip: `crashes` in `trials` on one side, and none in `clean` on the other."""

    crashes: int
    trials: int
    clean: int
    pooled: bool
    """Whether the crashing side includes the runs of a control that differs from it."""

    @property
    def chance(self) -> float:
        return chance_of_clean_runs(self.crashes, self.trials, self.clean)


class Bench:
    """Holds every set-up of a study. Any number of threads may use it; `jobs` runs go on at a time."""

    def __init__(
        self, control: Setup, installer: Installer, runner: Runner, jobs: int, say: Callable[[str], None]
    ) -> None:
        self.control = control
        self.installer = installer
        self.runner = runner
        self.say = say
        self._setups = {control: None}
        self._stand_ins: dict[tuple[Kind, str], Setup] = {}
        self._wavered = False
        self.target: Signature | None = None
        self.survivable = False
        self.baseline: Run | None = None
        """A run of the control that crashed and left footprints."""
        self.limit_jobs(jobs)

    @property
    def setups(self) -> list[Setup]:
        """Those that have been tried."""
        return list(self._setups)

    def judge(self, trial: Trial) -> Outcome:
        return trial.outcome(self.target, survivable=self.survivable)

    def limit_jobs(self, jobs: int) -> None:
        self.jobs = jobs
        self.turn = threading.Semaphore(jobs)

    def each(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
        """Do the work in parallel, earlier items first. Spare threads install while the others run."""
        with ThreadPoolExecutor(self.jobs + 2) as pool:
            return [future.result() for future in [pool.submit(work, item) for item in items]]

    def together(self, *steps: Callable[[], None]) -> None:
        self.each(lambda step: step(), steps)

    def control_as(self, kind: Kind, name: str, value: str) -> Setup:
        """The control as one side of a flip. A steady one gets a row of its own, beside the other side."""
        if not self.steady:
            return self.control
        return self._stand_ins.setdefault((kind, name), self.control.varied(kind, name, value))

    def run(self, setup: Setup, launcher: Launcher | None = None, runner: Runner | None = None) -> Trial:
        """One run that is not counted."""
        setup.installation = setup.installation or self.installer.install(
            setup.python, setup.pins, setup.patched
        )
        runner = runner or self.runner
        if self._crashes_before_exit():
            # A set-up's first pass is a whole one, so a change that breaks the shutdown does not pass.
            quick = quick_exit(setup.installation.site_packages, always=bool(setup.trials))
            runner = replace(runner, variables={**runner.variables, **quick})
        is_compared = self.baseline and setup.program.recording and setup is not self.control and not launcher
        with self.turn:
            trial = (self._following(runner) if is_compared else runner).run(
                setup.installation, setup.program, launcher or setup.launcher
            )
        return replace(trial, ruling=self._compare(setup, trial).ruling()) if is_compared else trial

    def _crashes_before_exit(self) -> bool:
        crash = self.crash_in(self.control)
        if crash is None or self.survivable:
            return False
        return any(frame.function == "<module>" for frame in crash.exception.frames)

    def take_baseline(self) -> None:
        trial = self.run(self.control, runner=self._following(self.runner))
        if self.judge(trial) == "same-crash":
            self.baseline = Run(self.control.program, trial)
            if self.control.program.recording:
                self.control.trials.append(trial)

    def look_for_swallowing(self, setup: Setup) -> None:
        """For a fix that passes without a recording, where runs are not followed as a matter of course."""
        trial = self.run(setup, runner=self._following(self.runner))
        ruling = self._compare(setup, trial).of_the_error() if self.judge(trial) == "passes" else None
        if ruling and not ruling.is_fix:
            setup.trials = [replace(trial, ruling=ruling)]

    def comes_to_the_crash(self, setup: Setup, trial: Trial) -> bool:
        return self._compare(setup, trial).comes_to_the_crash()

    def _following(self, runner: Runner) -> Runner:
        crash = self.crash_in(self.control)
        return replace(runner, follows=[raised.name for raised in crash.exceptions] if crash else [])

    def _compare(self, setup: Setup, trial: Trial) -> Comparison:
        crash = self.crash_in(self.control)
        assert crash is not None
        assert self.baseline is not None
        return Comparison(crash, self.baseline, Run(setup.program, trial))

    def add(self, setup: Setup) -> None:
        """Give a row to a set-up whose runs have been made."""
        self._setups[setup] = None

    def trial(self, setup: Setup) -> None:
        self.add(setup)
        try:
            if setup.obstacle is None:
                setup.trials.append(self.run(setup))
        except NotInstallable as error:
            setup.obstacle = f"does not install: {error.gist}"

    def count_traced(self, setup: Setup, trial: Trial, expected: Outcome) -> None:
        """A traced run counts if it ends as expected. If it ends like the other side, the crash is a race.

        It is then not held against its own side, since tracing alone can cause a time-out or hide a race.
        """
        outcome = self.judge(trial)
        if outcome == expected:
            self.add(setup)
            setup.trials.append(trial)
        elif outcome in ("passes", "same-crash"):
            self._wavered = True

    def tally(self, setup: Setup) -> Counter[Outcome]:
        """The outcomes of its runs. One that was stopped is evidence of nothing, not even of a race."""
        return Counter(self.judge(trial) for trial in [*setup.trials] if not trial.stopped)

    def crash_in(self, setup: Setup) -> Crash | None:
        """The crash under study, as this set-up printed it."""
        failed = (trial for trial in setup.trials if self.judge(trial) == "same-crash")
        crashes = (crash for trial in failed for crash in trial.crashes)
        return next((crash for crash in crashes if signature(crash) == self.target), None)

    @property
    def steady(self) -> bool:
        """Whether nothing so far has crashed on one run and not on another."""
        # A stand-in is the control under another name.
        if self._wavered or any(self.tally(setup)["passes"] for setup in [*self._stand_ins.values()]):
            return False
        return all(len(tally) == 1 for tally in map(self.tally, self.setups) if tally["same-crash"])

    def outcome(self, setup: Setup) -> Outcome:
        tally = self.tally(setup)
        failures: tuple[Outcome, ...] = ("same-crash", "other-crash", "inconclusive")
        if failure := next((outcome for outcome in failures if tally[outcome]), None):
            return failure
        enough = tally["passes"] >= self._runs_to_screen()
        return "passes" if enough and not setup.stopped else "inconclusive"

    def screen(self, setup: Setup) -> Outcome:
        """Run until it fails, or until it has passed often enough to be worth confirming."""
        before = len(setup.trials), setup in self.setups
        while setup not in self.setups or (self._clean(setup) and len(setup.trials) < self._runs_to_screen()):
            self.trial(setup)
        if before != (len(setup.trials), True):
            told = setup.ruling.outcome if setup.ruling else self.outcome(setup)
            self.say(f"{setup.label}: {told.replace('-', ' ')}")
        return self.outcome(setup)

    def confirm(self, good: Setup, bad: Setup, earlier: int | None = None) -> bool:
        """Run both sides in turns, so that luck and changes in the outside world fall on both alike.

        The crashing side was chosen for how its `earlier` runs went, by default all so far. Later ones must
        agree.
        """

        def run_while_open(side: Setup) -> None:
            if self._clean(good):
                self.trial(side)

        earlier = len(bad.trials) if earlier is None else earlier
        patience = _PATIENCE * self._runs_to_screen()
        while self._clean(good):
            crashed = [self.judge(trial) == "same-crash" for trial in bad.trials]
            owed = _LEAST_RECURRENCES - sum(crashed[earlier:])
            if owed <= 0 and self.differ(good, bad):
                break
            gone = len(crashed) >= patience and not any(crashed[-patience:])
            if gone or bad.obstacle or len(good.trials) >= _MOST_CLEAN_RUNS:
                good.notes.append("not confirmed: the crash did not come back often enough to compare")
                return False
            turns = zip_longest([good] * (_LEAST_CLEAN_RUNS - len(good.trials)), [bad] * owed)
            lacking = [side for turn in turns for side in turn if side]
            self.each(run_while_open, lacking if self.steady and lacking else [good, bad] * _TURNS_IN_A_RACE)
        self.say(f"{good.label}: {'confirmed' if self._clean(good) else 'did not pass again'}")
        return self._clean(good)

    def differ(self, good: Setup, bad: Setup) -> bool:
        """Whether the runs so far show that one side passes and the other does not."""
        contrast = self.contrast(good, bad)
        level = STEADY_LEVEL if self.steady else RACE_LEVEL
        return self._clean(good) and contrast.clean >= _LEAST_CLEAN_RUNS and contrast.chance < level

    def contrast(self, good: Setup, bad: Setup) -> Contrast:
        # While every run is as its set-up's first, a crashing set-up is no different from the control.
        sides = {bad, self.control} if self.steady and self.outcome(bad) == "same-crash" else {bad}
        tally = sum(map(self.tally, sides), Counter[Outcome]())
        differs = (bad.python, bad.pins) != (self.control.python, self.control.pins)
        return Contrast(tally["same-crash"], tally.total(), len(good.trials), len(sides) > 1 and differs)

    def experiment(self, setup: Setup) -> Experiment:
        """The row of a set-up in the report."""
        outcome, tally = self.outcome(setup), self.tally(setup)
        notes = [setup.obstacle or self._remark(setup, outcome), _attempts(setup), *setup.notes]
        note = "; ".join(filter(None, notes))
        runs = len(setup.trials) if outcome == "inconclusive" else tally.total()
        if outcome == "passes" and setup.ruling and setup.ruling.outcome == "past-crash":
            outcome = "past-crash"
        return Experiment(setup.kind, setup.name, setup.value, runs, outcome, tally["same-crash"], note)

    def _remark(self, setup: Setup, outcome: Outcome) -> str:
        ruling = setup.ruling
        if ruling and (setup.kind == "fix" or ruling.outcome in ("other-crash", "inconclusive")):
            return CHARGES.get(ruling.outcome, "") + ruling.reason
        if outcome == "other-crash":
            headline = next(
                t.crashes[-1] for t in setup.trials if self.judge(t) == outcome
            ).exception.headline
            return textwrap.shorten(re.sub(r" \(/\S+\)", "", headline), _LONGEST_NOTE, placeholder="...")
        if late := self.tally(setup)["inconclusive"]:
            runs = f" in {late} runs" if late > 1 else ""
            return f"did not finish within {self.runner.limit:g} s{runs}, and was stopped"
        return "too few runs to tell" if outcome == "inconclusive" and not setup.stopped else ""

    def _clean(self, setup: Setup) -> bool:
        return setup.obstacle is None and not setup.stopped and set(self.tally(setup)) <= {"passes"}

    def _runs_to_screen(self) -> int:
        tally = self.tally(self.control)
        return runs_to_screen(tally["same-crash"], tally.total())


def _attempts(setup: Setup) -> str:
    stopped = setup.stopped
    if not stopped:
        return ""
    runs = f"{counted(len(stopped), 'other run')} " if len(stopped) < len(setup.trials) else ""
    return f"{runs}tried to {listed(attempt for trial in stopped for attempt in trial.stopped)}: stopped"
