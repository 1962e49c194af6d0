"""A change that turns the crash into a pass."""

from dataclasses import dataclass
from typing import Literal

from crashlab.model import Divergence

from .bench import Setup
from .variations import describe_moves

Direction = Literal["older", "newer"]


@dataclass(frozen=True)
class Flip:
    """Two set-ups that are as close to each other as the lab could get them."""

    good: Setup
    bad: Setup
    direction: Direction | None = None
    """For a Python or a release: which way from the control the passing side lies."""
    stepped_over: int = 0
    """The releases between the two that could not be judged."""
    proxy: Setup | None = None
    """The pins that had to move along, if they pass by themselves. Such a flip is not yet confirmed."""
    separable: bool = True
    """False if other pins had to move, and no run showed that the change has an effect without them."""
    entangled: bool = False
    """True if neither the change nor those other pins can be judged alone."""
    implicated: bool = False
    """True if, of entangled packages, the crash itself points to the changed one."""
    is_traced: bool = False
    divergence: Divergence | None = None

    @property
    def by_proxy(self) -> bool:
        return self.proxy is not None

    @property
    def passing(self) -> list[Setup]:
        """Those that must differ from the crashing side for it to be reported."""
        return [self.good, self.proxy] if self.proxy else [self.good]

    @property
    def pinpointed(self) -> bool:
        """Whether runs have shown the change itself to be at work, and not just what moved along."""
        return self.separable and not self.by_proxy

    @property
    def is_boundary(self) -> bool:
        """Whether the crash can be said to start or stop with a release of the changed package."""
        return self.good.kind == "package" and (self.pinpointed or self.implicated)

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
