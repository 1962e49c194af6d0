"""What a study found, before it is weighed against the catalog."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from crashlab.model import Boundary, Crash, Divergence, Experiment, Listing

from .bench import Bench, Contrast, Setup
from .changes import changed_functions
from .control import describe_rate
from .flip import Flip
from .reply_search import DecidingPart
from .variations import moves

_KINDS = ("control", "fix", "reply", "python", "guard", "package")
_SUGGESTIVE = 1e-3


@dataclass(frozen=True)
class Results:
    name: str
    program: str
    """The script, the capsule or `-m MODULE ARGS...`, as a command would name it."""
    project_option: str
    """`--project DIR`, if that was given."""
    project: Path
    experiments: tuple[Experiment, ...]
    """The control comes first."""
    not_checked: tuple[str, ...]
    finished: bool
    """False if the budget or Ctrl-C cut the study short."""
    crash: Crash | None = None
    """With the environment that it happened in. None if the control did not crash."""
    hang: str | None = None
    """If the control had to be stopped: what it printed last, which shows where its threads were."""
    flips: tuple[tuple[Flip, Contrast], ...] = ()
    """Smallest change first."""
    persists: tuple[Setup, ...] = ()
    """The changes that someone might recommend, and with which the crash stayed."""
    involved: tuple[str, ...] = ()
    """The packages on the stack or named in the error."""
    failed_fixes: tuple[Experiment, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    divergence: Divergence | None = None
    listings: tuple[Listing, ...] = ()
    stopped: tuple[str, ...] = ()
    """The distinct attempts to reach outside that were stopped, such as "connect to 127.0.0.1:8000"."""
    replayed: bool = False
    """Whether the runs got recorded replies."""
    deciding_part: tuple[DecidingPart, Contrast] | None = None
    clear_errors: tuple[Experiment, ...] = ()
    """The fixes that stop on purpose where the crash was."""


def gather(
    bare: Results, bench: Bench, flips: Sequence[Flip], newest: Sequence[Setup], recorded: Crash | None
) -> Results:
    """Fill in what the bench holds. `newest` are the experiments that upgrade a package the farthest."""
    control = bench.control
    crash = bench.crash_in(control)
    if crash and (rate := describe_rate(bench)):
        control.notes.insert(0, rate)
    standing = [flip for flip in flips if all(bench.differ(good, flip.bad) for good in flip.passing)]
    standing = sorted(_without_carriers(standing), key=lambda flip: _size(flip, control))
    experiments = tuple(_row(setup, bench, standing) for setup in sorted(bench.setups, key=_place))
    if crash is None or control.installation is None:
        hang = next((trial.stderr for trial in control.trials if trial.status is None), None)
        return replace(bare, experiments=experiments, hang=hang)
    releases = [flip for flip in standing if flip.is_boundary]
    # Not older Pythons or releases: a rule's lower bound often says only how far back it was checked.
    advice = [setup for setup in bench.setups if setup.kind in ("python", "guard") or setup in newest]
    advice = [setup for setup in advice if setup.python.release >= control.python.release]
    rulings = {setup.value: setup.ruling for setup in bench.setups if setup.kind == "fix"}
    failed, clear = [], []
    for row in (row for row in experiments if row.kind == "fix"):
        ruling = rulings[row.value]
        if ruling and ruling.clear_error:
            clear.append(row)
        elif row.outcome in ("same-crash", "other-crash") or (ruling and ruling.outcome == "removed"):
            failed.append(row)
    return replace(
        bare,
        experiments=experiments,
        crash=structs.replace(recorded or crash, count=1, environment=control.installation.environment),
        flips=tuple((flip, bench.contrast(flip.good, flip.bad)) for flip in standing),
        persists=tuple(setup for setup in sorted(advice, key=_place) if bench.outcome(setup) == "same-crash"),
        failed_fixes=tuple(failed),
        clear_errors=tuple(clear),
        boundaries=tuple(_boundaries(releases)),
        listings=tuple(_listings(releases, bench)),
    )


def _without_carriers(flips: Sequence[Flip]) -> list[Flip]:
    """Drop a change of several packages if one of them is known to be at work, or it is told twice."""
    holders = {(flip.good.name, flip.direction) for flip in flips if flip.is_boundary}
    kept: list[Flip] = []
    for flip in [flip for flip in flips if not flip.by_proxy] or flips:
        if flip.good.kind == "package" and not flip.is_boundary:
            explained = any(
                (name, flip.direction) in holders for name in moves(flip.bad.pins, flip.good.pins)
            )
            if explained or any(other.good.pins == flip.good.pins for other in kept):
                continue
        kept.append(flip)
    return kept


def _row(setup: Setup, bench: Bench, flips: Sequence[Flip]) -> Experiment:
    row = bench.experiment(setup)
    flip = next((flip for flip in flips if flip.good is setup), None)
    if (
        row.outcome not in ("passes", "past-crash")
        or (bench.steady and not flip and setup.kind not in ("fix", "reply"))
        or setup is bench.control
    ):
        return row
    if setup.kind == "reply" and bench.differ(setup, bench.control):
        return row
    if flip:
        note = (
            ""
            if bench.steady
            else f"p = {bench.contrast(setup, flip.bad).chance:.0e} against the crashing side"
        )
        return structs.replace(row, note="; ".join(filter(None, [note, row.note])))
    if setup.kind != "fix" and bench.contrast(setup, bench.control).chance < _SUGGESTIVE:
        return row
    # In a race, a few clean runs are to be expected by chance; and a fix deserves a verdict that is sure.
    note = "; ".join(filter(None, ["no crash, but too few runs to rule out luck", row.note]))
    return structs.replace(row, outcome="inconclusive", note=note)


def _place(setup: Setup) -> tuple[int, str, list[int]]:
    return _KINDS.index(setup.kind), setup.name, [int(number) for number in re.findall(r"\d+", setup.value)]


def _size(flip: Flip, control: Setup) -> tuple[int, int, bool, str]:
    """A change of the user's own, then of one package, of one line, of the interpreter, of many packages."""
    moved = len(moves(control.pins, flip.good.pins, besides=flip.good.name))
    rank = {"fix": 0, "package": 4 if moved else 1, "guard": 2, "python": 3}[flip.good.kind]
    return rank, moved, flip.direction == "older", flip.good.label


def _boundaries(flips: Sequence[Flip]) -> Iterator[Boundary]:
    sides = {(flip.good.name, flip.direction): flip for flip in reversed(flips)}
    for package in dict.fromkeys(flip.good.name for flip in flips):
        older, newer = sides.get((package, "older")), sides.get((package, "newer"))
        yield Boundary(
            package, older.bad.pins[package] if older else None, newer.good.value if newer else None
        )


def _listings(flips: Sequence[Flip], bench: Bench) -> Iterator[Listing]:
    for flip in flips:
        crash = bench.crash_in(flip.bad)
        if crash and (listing := changed_functions(flip, crash)):
            yield listing
