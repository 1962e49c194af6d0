"""Which packages get how much of a search."""

from collections.abc import Iterable, Sequence
from functools import partial

from packaging.version import InvalidVersion, Version

from crashlab.model import Boundary
from crashlab.packages.indexes import Indexes, Release, Unavailable

from .bench import Bench, Setup
from .flip import Direction, Flip, with_companion_at
from .release_search import History
from .suspects import Suspects
from .variations import Variations, moves

_DIRECTIONS: tuple[Direction, ...] = ("newer", "older")


class PackageSearch:
    """Goes from cheap and likely experiments to dear ones, and spares those once something has flipped."""

    def __init__(
        self, bench: Bench, variations: Variations, indexes: Indexes, not_checked: list[str]
    ) -> None:
        self._bench = bench
        self._variations = variations
        self._indexes = indexes
        self._not_checked = not_checked
        self._releases: dict[str, list[Release]] = {}
        self._histories: dict[str, list[History]] = {}
        self._carried: list[History] = []

    @property
    def flips(self) -> list[Flip]:
        """Those of the likeliest packages first."""
        return [history.flip for history in (*self._of(self._histories), *self._carried) if history.flip]

    @property
    def newest(self) -> list[Setup]:
        newer = (history for history in self._of(self._histories) if history.direction == "newer")
        return [history.farthest for history in newer if history.farthest and not history.flip]

    def start_from(self, expected: Sequence[Boundary]) -> None:
        """Try both sides of each boundary that the source of the releases points to."""
        installed = {each.package: each for each in expected if each.package in self._bench.control.pins}
        self._look_up(installed)
        self._bench.each(
            lambda history: history.try_boundary(installed[history.package]), self._of(installed)
        )

    def conduct(self, suspects: Suspects, named: Sequence[str], *, explained: bool) -> None:
        """`named` are the user's own suspects. `explained` says that a Python or a guard has flipped."""
        self._look_up([*named, *suspects.involved, *suspects.related])
        self._search(named, thorough=True)
        self._bench.each(History.try_neighbour, self._of(suspects.involved))
        self._sample(self._of(suspects.involved), suspects)
        if not explained and not self.flips:
            self._search(suspects.involved)
        self._sample(self._dependencies(suspects, explained=explained), suspects)
        if not explained and not self.flips:
            self._search(suspects.involved, thorough=True)
        if not explained and not self.flips:
            self._search(history.package for history in self._of(suspects.related) if history.murky)
        self._follow_up()

    def _dependencies(self, suspects: Suspects, *, explained: bool) -> list[History]:
        # A release that is at fault seldom is so alone: the other party is one that it depends on.
        if flipped := {flip.good.name for flip in self.flips}:
            return self._of(name for name, needed_by in suspects.related.items() if flipped & {*needed_by})
        # With the cause known, the one open question is whether an upgrade helps too.
        return [
            history for history in self._of(suspects.related) if not explained or history.direction == "newer"
        ]

    def _sample(self, histories: Iterable[History], suspects: Suspects) -> None:
        def sample(history: History) -> None:
            needed_by = suspects.related.get(history.package)
            history.sample(self._date(needed_by[0]) if needed_by else "")

        self._bench.each(sample, histories)

    def _follow_up(self) -> None:
        """Search the packages that a flip dragged along, and each flipping package's other side."""
        followed: list[Flip] = []
        while flip := next((flip for flip in self.flips if flip not in followed), None):
            followed.append(flip)
            if not flip.pinpointed:
                self._find_holder(flip)
            elif not any(flip is history.flip for history in self._carried):
                self._search([flip.good.name])

    def _find_holder(self, carrier: Flip) -> None:
        """Look among the packages that moved along for the one whose change is at work."""
        moved = moves(carrier.bad.pins, carrier.good.pins, carrier.good.name)
        self._look_up(name for name in moved if name in self._bench.control.pins)
        taken_back = {
            name: with_companion_at(carrier, name, carrier.bad.pins[name])
            for name in moved
            if self._histories.get(name)
        }
        suspects = list(taken_back)
        if len(suspects) > 1:
            self._bench.each(self._bench.screen, taken_back.values())
            needed = [name for name, setup in taken_back.items() if self._bench.outcome(setup) != "passes"]
            suspects = needed or suspects
        self._search(suspects)
        # Its releases may not run beside the carrier's old one. Then try them beside the new.
        for name in suspects:
            found = any(
                flip.pinpointed and flip.good.name == name
                for flip in self.flips
                if flip.direction == carrier.direction
            )
            if not found and self._bench.screen(taken_back[name]) == "same-crash":
                self._search_beside(carrier, taken_back[name])

    def _search_beside(self, carrier: Flip, origin: Setup) -> None:
        package = origin.name
        start, end = Version(origin.value), Version(carrier.good.pins[package])
        between = [
            each for each in self._releases[package] if min(start, end) <= each.version <= max(start, end)
        ]
        vary = partial(with_companion_at, carrier, package)
        history = History(package, "newer" if end > start else "older", between, self._bench, vary, origin)
        self._carried.append(history)
        history.search(thorough=True)

    def _search(self, packages: Iterable[str], *, thorough: bool = False) -> None:
        self._bench.each(lambda history: history.search(thorough=thorough), self._of(packages))

    def _of(self, packages: Iterable[str]) -> list[History]:
        return [history for package in dict.fromkeys(packages) for history in self._histories[package]]

    def _look_up(self, packages: Iterable[str]) -> None:
        new = [package for package in dict.fromkeys(packages) if package not in self._histories]
        self._histories |= {package: [] for package in new}
        self._bench.each(self._list, new)

    def _list(self, package: str) -> None:
        control = self._bench.control
        try:
            in_use = str(Version(control.pins[package]))
            listed = self._indexes.releases(package, python=control.python.version, in_use=in_use)
        except InvalidVersion:
            self._not_checked.append(f"Other releases of {package}: it does not come from an index")
        except Unavailable as error:
            self._not_checked.append(f"Other releases of {package}: {error}")
        else:
            releases = self._releases[package] = [each for each in listed if not each.version.is_prerelease]
            vary = partial(self._variations.with_release, package)
            self._histories[package] = [
                History(package, direction, releases, self._bench, vary) for direction in _DIRECTIONS
            ]

    def _date(self, package: str) -> str:
        """When the control's release of a package came out, if the index says."""
        if package not in self._releases:
            return ""
        current = Version(self._bench.control.pins[package])
        return next(
            (release.uploaded for release in self._releases[package] if release.version == current), ""
        )
