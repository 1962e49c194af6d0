"""Whether the crash depends on the Python."""

from collections.abc import Sequence

from .bench import Bench, Setup
from .confirmation import established
from .flip import Direction, Flip


class PythonSearch:
    """Tries the farthest Python on each side. Each one that runs must first compile every library."""

    def __init__(self, bench: Bench, setups: Sequence[Setup]) -> None:
        """`setups` are the control on each other Python, oldest first."""
        self._bench = bench
        own = bench.control.python.release
        self._outwards: dict[Direction, list[Setup]] = {
            "newer": [setup for setup in setups if setup.python.release > own],
            "older": [setup for setup in reversed(setups) if setup.python.release < own],
        }
        self._flips: dict[Direction, Flip | None] = {"newer": None, "older": None}

    @property
    def flips(self) -> list[Flip]:
        return [flip for flip in self._flips.values() if flip]

    def conduct(self) -> None:
        self._bench.each(self._from_the_far_end, self._outwards)

    def try_the_rest(self) -> None:
        """For a crash that nothing else explains: it may have gone in one Python, and come back."""
        self._bench.each(self._bench.screen, [setup for side in self._outwards.values() for setup in side])
        self._bench.each(self._find_nearest, self._outwards)

    def _from_the_far_end(self, direction: Direction) -> None:
        for setup in reversed(self._outwards[direction]):
            outcome = self._bench.screen(setup)
            if outcome == "passes":
                self._find_nearest(direction)
            if outcome in ("passes", "same-crash"):
                return

    def _find_nearest(self, direction: Direction) -> None:
        bad = self._bench.control_as("python", "python", self._bench.control.value)
        stepped_over = 0
        for setup in self._outwards[direction]:
            if self._bench.screen(setup) == "passes":
                self._flips[direction] = established(Flip(setup, bad, direction, stepped_over), self._bench)
            if self._flips[direction]:
                return
            stepped_over += 1
            if self._bench.outcome(setup) == "same-crash":
                bad, stepped_over = setup, 0
