"""A change that turns the crash into a pass."""

from dataclasses import dataclass, replace
from typing import Literal

from .bench import Bench, Setup
from .variations import describe_moves, moves

Direction = Literal["older", "newer"]


@dataclass(frozen=True)
class Flip:
    """Two confirmed set-ups that are as close to each other as the lab could get them."""

    good: Setup
    bad: Setup
    direction: Direction | None = None
    """For a Python or a release: which way from the control the passing side lies."""
    stepped_over: int = 0
    """The releases between the two that could not be judged."""
    by_proxy: bool = False
    """Whether the pins that had to move along make it pass by themselves."""
    separable: bool = True
    """False if other pins had to move, and no run could tell their effect from that of the change."""

    def label(self, side: Setup) -> str:
        """A side's name. The crashing one may be the control, which is not named after what changed."""
        if self.good.kind == "package":
            return f"{self.good.name} {side.pins[self.good.name]}"
        return f"Python {side.python.series}" if self.good.kind == "python" else side.label

    @property
    def in_order(self) -> tuple[Setup, Setup]:
        """The older side and the newer."""
        return (self.good, self.bad) if self.direction == "older" else (self.bad, self.good)

    @property
    def companions(self) -> str:
        return describe_moves(self.bad.pins, self.good.pins, besides=self.good.name)


def attributed(flip: Flip, bench: Bench) -> Flip:
    """If other pins moved too, run the crashing side with only those moved, to see which is at work."""
    good, bad = flip.good, flip.bad
    others = {name: pin for name, pin in good.pins.items() if name != good.name and bad.pins.get(name) != pin}
    # Another Python adds and drops backports as a matter of course.
    if not (moves(bad.pins, others) if good.kind == "python" else others):
        return flip
    mixed = Setup(
        "package",
        " + ".join(others) if len(others) <= 2 else f"{len(others)} packages",
        " + ".join(others.values()) if len(others) <= 2 else "moved",
        bad.python,
        {**bad.pins, **others},
        bad.program,
        notes=[f"what {good.label} brings along, without it"],
    )
    outcome = bench.screen(mixed)
    if outcome == "passes" and bench.confirm(mixed, bad):
        return replace(flip, by_proxy=True)
    return replace(flip, separable=bench.outcome(mixed) == "same-crash")
