"""How one run of a program ended."""

import re
import signal
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from crashlab.model import Crash, Outcome, cleaned
from crashlab.readers import ExceptionTree, assemble

from .footprints import Footprints
from .replaying import Replayed
from .sameness import Signature, crashes_in, signature

STACK_DUMP = "Fatal Python error: Aborted"
"""What precedes the stacks that a run prints when it is stopped."""

_UNCAUGHT_ELSEWHERE = re.compile(r"^Exception in thread |Task exception was never retrieved", re.M)


@dataclass(frozen=True)
class Ruling:
    """What a change did to a crash."""

    outcome: Outcome | Literal["swallowed", "removed"]
    reason: str
    """A clause that can stand after the change's name and a colon."""
    clear_error: bool = False
    """With `other-crash`: the change checks for the fault, and stops with an error of its own."""

    @property
    def is_fix(self) -> bool:
        """Whether the run now gets through what it crashed on."""
        return self.outcome in ("passes", "past-crash")


@dataclass(frozen=True)
class Trial:
    """`status` is None if the run ran out of time."""

    status: int | None
    stderr: str
    crashes: tuple[Crash, ...]
    """The last is the one that ended the run."""
    stopped: tuple[str, ...] = ()
    """Its attempts to reach outside. With any, how it ended says nothing of the real program."""
    replayed: Replayed | None = None
    footprints: Footprints | None = None
    ruling: Ruling | None = None
    """From a comparison with the control, which knows more than the run's ending does."""

    @cached_property
    def _signatures(self) -> frozenset[Signature]:
        return frozenset(map(signature, self.crashes))

    @property
    def lacked_a_reply(self) -> bool:
        return bool(self.replayed and self.replayed.missed)

    def outcome(self, target: Signature | None, *, survivable: bool = False) -> Outcome:
        """To get past the crash counts as a pass here, and to swallow its error as the same crash.

        `survivable` says that the target is an error in a thread or task, which the script outlives.
        Otherwise such errors are noise: a passing script can print the very same one as it shuts down.
        """
        if self.stopped:
            return "inconclusive"
        match self.ruling and self.ruling.outcome:
            case "passes" | "past-crash":
                return "passes"
            case "swallowed":
                return "same-crash"
            case "removed" | "inconclusive":
                return "inconclusive"
        if self.status == 0 and not survivable:
            return "passes"
        if target in self._signatures:
            return "same-crash"
        if self.status is None or (self.lacked_a_reply and not self.crashes):
            return "inconclusive"
        return "other-crash" if self.crashes else "passes"


def printed_crashes(status: int | None, stderr: str, stdout: str) -> tuple[Crash, ...]:
    if status == 0 and not _UNCAUGHT_ELSEWHERE.search(stderr):
        return ()
    crashes = crashes_in(stderr.partition(STACK_DUMP)[0] if status is None else stderr)
    if status and not crashes:
        # Test runners and some loggers print their tracebacks on standard output.
        crashes = crashes_in(stdout) or [_bare_exit(status, stderr)]
    return tuple(crashes)


def captured_crash(trial: Trial) -> Crash | None:
    """The crash of a replay, if it is the one that its capsule was made of."""
    replayed = trial.replayed
    if replayed is None or not trial.crashes:
        return None
    if replayed.capsule.event is None:
        return trial.crashes[-1] if trial.status else None
    alike = (crash for crash in reversed(trial.crashes) if replace(replayed, crashes=(crash,)).same_crash)
    return next(alike, None)


def _bare_exit(status: int, stderr: str) -> Crash:
    """A crash for a run that failed without a traceback."""
    if status - 128 in set(signal.Signals):
        return assemble(ExceptionTree(signal.Signals(status - 128).name, "the process was killed"))
    last = cleaned(stderr.strip().rpartition("\n")[2])
    return assemble(ExceptionTree("SystemExit", f"status {status}: {last}" if last else f"status {status}"))
