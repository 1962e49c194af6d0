"""Searching the releases of one package for the boundaries of a crash."""

from collections.abc import Callable, Iterable

from packaging.version import Version

from crashlab.model import Boundary, Outcome
from crashlab.packages.indexes import Release

from .bench import Bench, Setup
from .bisection import nearest_flip, next_distance
from .confirmation import established
from .flip import Direction, Flip
from .variations import moves


class History:
    """The releases of a package on one side of the control's, nearest first."""

    def __init__(
        self,
        package: str,
        direction: Direction,
        releases: list[Release],
        bench: Bench,
        vary: Callable[[str], Setup],
        origin: Setup | None = None,
    ) -> None:
        """`vary` makes the set-up for a release. `origin` stands in for the control, and crashes like it."""
        self.package = package
        self.direction = direction
        self.flip: Flip | None = None
        self._current = Version((origin or bench.control).pins[package])
        older = [release for release in reversed(releases) if release.version < self._current]
        newer = [release for release in releases if release.version > self._current]
        self._releases = older if direction == "older" else newer
        self._bench = bench
        self._vary = vary
        self._origin = origin
        self._setups: dict[int, Setup] = {}
        self._was_examined = False

    @property
    def murky(self) -> bool:
        """Whether a release that was tried failed in another way, so that a pass may hide near it."""
        return "other-crash" in self._seen().values()

    @property
    def farthest(self) -> Setup | None:
        """The experiment with the oldest or the newest release of those that were tried."""
        return self._setups.get(max(self._setups, default=0))

    @property
    def is_untried(self) -> bool:
        """A boundary that was expected in vain does not count."""
        return bool(self._releases) and not self._was_examined

    def try_boundary(self, expected: Boundary) -> None:
        """If the outcome flips just there, no other release needs a run."""
        edge = expected.first_fixed if self.direction == "newer" else expected.first_bad
        if edge is None or self.flip:
            return
        versions = [self._current, *(release.version for release in self._releases)]
        if self.direction == "newer":
            good = sum(version < Version(edge) for version in versions)
        else:
            good = sum(version >= Version(edge) for version in versions)
        # Another crash there shows that something did change, and the pass is then often just beyond it.
        if 0 < good < len(versions) and self._try(good) in ("passes", "other-crash"):
            if good > 1:
                self._try(good - 1)
            self.search()

    def likeliest(self, date: str = "") -> Version:
        """The one release to try, if only one is.

        That is the newest; or, of the older ones, the last before `date`, when the package that needs this
        one came out; or else the last of the previous series.
        """
        return self._releases[self._likeliest(date) - 1].version

    @property
    def has_pass(self) -> bool:
        return "passes" in self._seen().values()

    def sample(self, date: str = "", rivals: Iterable[str] = ()) -> None:
        """Try the likeliest release, and search only if it passes.

        If it brings one of the `rivals` along, the cure may be there. Their turn then comes before a long
        search among releases that fail in other ways.
        """
        self._was_examined = True
        if not self._releases or self.flip or self._try(self._likeliest(date)) != "passes":
            return
        if self._brings(self._setups[self._likeliest(date)], rivals):
            while distance := next_distance(self._seen(), len(self._releases), thorough=False):
                if self._try(distance) == "other-crash":
                    return
        self.search()

    def try_upgrade(self, version: str, cures: Iterable[str]) -> None:
        """Search if this release passes, unless it brings another release of one of the `cures` along."""
        self._was_examined = True
        distance = sum(release.version <= Version(version) for release in self._releases)
        if distance and not self._brings(self._at(distance), cures) and self._try(distance) == "passes":
            self.search()

    def _brings(self, setup: Setup, packages: Iterable[str]) -> bool:
        return not moves(self._bench.control.pins, setup.pins, self.package).keys().isdisjoint(packages)

    def search(self, *, thorough: bool = False) -> None:
        """Find and confirm the nearest flip. A pass that does not hold up reopens the search."""
        self._was_examined = True
        while self.flip is None:
            while distance := next_distance(self._seen(), len(self._releases), thorough=thorough):
                self._try(distance)
            bad, good = nearest_flip(self._seen())
            if good is None:
                return
            self._confirm(bad, good)
            if self._bench.outcome(self._setups[good]) == "passes":
                return

    def _confirm(self, bad: int, good: int) -> None:
        passing = self._setups[good]
        crashing = self._setups[bad] if bad else self._origin or self._control_side()
        self.flip = established(Flip(passing, crashing, self.direction, good - bad - 1), self._bench)

    def _likeliest(self, date: str) -> int:
        if self.direction == "newer":
            return len(self._releases)
        numbered = list(enumerate(self._releases, start=1))
        before = next((n for n, release in numbered if release.uploaded and release.uploaded <= date), 0)
        series = next(
            (n for n, release in numbered if release.version.release[:2] != self._current.release[:2]), 1
        )
        return before if before > 1 else series

    def _try(self, distance: int) -> Outcome:
        self._setups[distance] = self._at(distance)
        return self._bench.screen(self._setups[distance])

    def _at(self, distance: int) -> Setup:
        if distance in self._setups:
            return self._setups[distance]
        release = self._releases[distance - 1]
        setup = self._vary(str(release.version))
        if release.yanked:
            setup.notes.append("yanked")
        return setup

    def _seen(self) -> dict[int, Outcome]:
        return {distance: self._bench.outcome(setup) for distance, setup in self._setups.items()}

    def _control_side(self) -> Setup:
        return self._bench.control_as("package", self.package, self._bench.control.pins[self.package])
