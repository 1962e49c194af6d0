"""Which packages get how much of a search."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from packaging.version import InvalidVersion, Version

from crashlab.model import Boundary
from crashlab.packages.indexes import Indexes, Release, Unavailable

from .bench import Bench, Setup
from .changes import changed_functions
from .confirmation import with_companion_at
from .flip import Direction, Flip
from .release_search import History
from .suspects import Suspects, named_in, on_stack_of
from .variations import Variations, moves

_DIRECTIONS: tuple[Direction, ...] = ("newer", "older")


class PackageSearch:
    """Looks for one release that the crash starts with, and for the upgrades that it stops with.

    It goes from the likeliest packages to the others, and tries those in groups: most have nothing to do with
    the crash, and one run clears them all.
    """

    def __init__(
        self,
        bench: Bench,
        variations: Variations,
        indexes: Indexes,
        suspects: Suspects,
        not_checked: list[str],
    ) -> None:
        self._bench = bench
        self._variations = variations
        self._indexes = indexes
        self._suspects = suspects
        self._not_checked = not_checked
        self._releases: dict[str, list[Release]] = {}
        self._histories: dict[str, list[History]] = {}
        self._carried: list[History] = []
        self._groups: dict[Direction, list[Setup]] = {"newer": [], "older": []}
        self._followed: list[History] = []

    @property
    def flips(self) -> list[Flip]:
        """Those of the likeliest packages first."""
        return [history.flip for history in self._flipped() if history.flip]

    @property
    def newest(self) -> list[Setup]:
        newer = (history for history in self._of(self._histories) if history.direction == "newer")
        alone = [history.farthest for history in newer if history.farthest and not history.flip]
        return [*alone, *self._groups["newer"]]

    @property
    def spared(self) -> list[str]:
        """The packages on the stack or in the error whose releases on one side were never tried."""
        involved = self._suspects.involved
        return [name for name in involved if not all(self._was_tried(name, side) for side in _DIRECTIONS)]

    def search_named(self, packages: Sequence[str]) -> None:
        """The user's own suspects get a full search, whatever else is found."""
        self._look_up(packages)
        self._search(packages, thorough=True)
        self._follow_up()

    def try_upgrading(self) -> None:
        """With the cause known, the one open question is whether an upgrade helps too."""
        self._sift("newer", [*self._suspects.involved, *self._suspects.related])
        self._resume()

    def conduct(self, expected: Sequence[Boundary]) -> None:
        """`expected` is where the crash is thought to begin and end."""
        involved, related = self._suspects.involved, self._suspects.related
        self._look_up(involved)
        self._start_from([each for each in expected if each.package in self._bench.control.pins])
        for packages in (involved[:1], involved[1:]):
            self._sift_both_ways(dict.fromkeys(_DIRECTIONS, packages), dig=not self.flips)
        self._resume()
        if not all(map(self._is_settled, _DIRECTIONS)):
            self._sift_both_ways(self._dependencies())
        if not self.flips:
            self._search(involved, thorough=True)
        if not self.flips:
            self._search(history.package for history in self._of(related) if history.murky)
        self._follow_up()
        self._find_other_cures()
        self._follow_up()

    def _start_from(self, expected: Sequence[Boundary]) -> None:
        def try_all(history: History) -> None:
            for boundary in expected:
                if boundary.package == history.package:
                    history.try_boundary(boundary)

        packages = [boundary.package for boundary in expected]
        self._look_up(packages)
        self._bench.each(try_all, self._of(packages))
        self._follow_up()

    def _dependencies(self) -> dict[Direction, list[str]]:
        related = self._suspects.related
        flipped = {flip.good.name for flip in self.flips}
        # A release that is at fault seldom is so alone: the other party is one that it depends on.
        names = [name for name, needed_by in related.items() if not flipped or flipped & {*needed_by}]
        self._look_up(names)
        # One that was already out when the package that needs it came out has not broken that package.
        later = [name for name in names if not "" < self._date(name) < self._needed_at(name)]
        return {"newer": names, "older": later if flipped else names}

    def _sift_both_ways(self, packages: Mapping[Direction, Sequence[str]], *, dig: bool = False) -> None:
        def sift(direction: Direction) -> None:
            histories = (each for each in self._of(packages[direction]) if each.direction == direction)
            self._sift(direction, [each.package for each in histories if each.is_untried], dig=dig)

        self._bench.each(sift, _DIRECTIONS)
        self._follow_up()

    def _sift(self, direction: Direction, packages: Sequence[str], *, dig: bool = False) -> None:
        """Move the packages together, and unless the crash stays, each half of them, up to the first flip.

        `dig` says to search a package whose one release fails in another way, since a pass may lie nearer.
        """
        if self._is_settled(direction):
            return
        if len(packages) > 1:
            group = self._group(direction, packages)
            if group.obstacle is None:
                packages = group.together
            if len(group.together) > 1:
                self._groups[direction].append(group)
                if self._bench.screen(group) == "same-crash":
                    return
        if len(packages) > 1:
            half = (len(packages) + 1) // 2
            self._sift(direction, packages[:half], dig=dig)
            self._sift(direction, packages[half:], dig=dig)
            return
        self._look_up(packages)
        for history in self._of(packages):
            if history.direction == direction:
                history.sample(self._needed_at(history.package), rivals=self._rivals(history.package))
                if dig and history.murky and not history.has_pass:
                    history.search()

    def _rivals(self, package: str) -> list[str]:
        """The package that raised is searched first, though it often only reports what its caller did."""
        involved = self._suspects.involved
        return involved[1:] if package in involved[:1] else []

    def _resume(self) -> None:
        """Go on with a search that gave way to its rivals in vain."""
        for history in self._of(name for name in self._suspects.involved[:1] if name in self._histories):
            if history.has_pass and not self._is_settled(history.direction):
                history.search()
        self._follow_up()

    def _group(self, direction: Direction, packages: Sequence[str]) -> Setup:
        if direction == "newer":
            return self._variations.with_several(dict.fromkeys(packages, ""), "newest")
        bounds = {
            history.package: f"<={history.likeliest(self._needed_at(history.package))}"
            for history in self._of(packages)
            if history.direction == "older"
        }
        # Or the resolver would go back to releases of them that are too old for the script.
        return self._variations.with_several(bounds, "older", held=self._suspects.involved)

    def _is_settled(self, direction: Direction) -> bool:
        return any(flip.direction == direction for flip in self.flips)

    def _follow_up(self) -> None:
        """Search the packages that a flip dragged along, and each flipping package's other side."""
        while history := next((each for each in self._flipped() if each not in self._followed), None):
            self._followed.append(history)
            flip = history.flip
            assert flip is not None
            if flip.entangled and self._crash_points_to(flip):
                flip = history.flip = replace(flip, implicated=True)
            if not flip.is_boundary:
                self._find_holder(flip)
            elif history not in self._carried:
                self._search_other_side(flip)

    def _flipped(self) -> list[History]:
        return [history for history in (*self._of(self._histories), *self._carried) if history.flip]

    def _crash_points_to(self, flip: Flip) -> bool:
        """Whether the crash shows the changed package, and none of those that had to move along."""
        crash, installation = self._bench.crash_in(flip.bad), flip.bad.installation
        assert crash is not None
        assert installation is not None
        named, on_stack = named_in(crash, installation), on_stack_of(crash, installation)
        if {*named, *on_stack} & moves(flip.bad.pins, flip.good.pins).keys() != {flip.good.name}:
            return False
        # If its functions on the stack are the same on both sides, they were handed something else.
        return flip.good.name not in on_stack or changed_functions(flip, crash) is not None

    def _search_other_side(self, flip: Flip) -> None:
        for history in self._of([flip.good.name]):
            if self._is_settled(history.direction):
                continue
            if history.direction == "newer":
                history.sample()
            history.search()

    def _find_other_cures(self) -> None:
        """Either of two packages may mend a crash, and the user may be free to upgrade only one."""
        if not self._cures():
            return
        suspects = [*self._suspects.involved, *(flip.good.name for flip in self.flips)]
        packages = [package for package in suspects if not self._was_tried(package, "newer")]
        if not packages:
            return
        group = self._variations.with_several(dict.fromkeys(packages, ""), "newest", held=self._cures())
        if len(group.together) > 1:
            self._groups["newer"].append(group)
            if self._bench.screen(group) == "same-crash":
                return
        for history in self._of(group.together):
            if history.direction == "newer":
                history.try_upgrade(group.pins[history.package], self._cures())

    def _cures(self) -> list[str]:
        return [flip.good.name for flip in self.flips if flip.direction == "newer" and flip.is_boundary]

    def _was_tried(self, package: str, direction: Direction) -> bool:
        groups = (group for group in self._groups[direction] if package in group.together)
        if any(self._bench.outcome(group) == "same-crash" for group in groups):
            return True
        return package in self._histories and not any(
            history.is_untried for history in self._histories[package] if history.direction == direction
        )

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
        onward = [history for history in self._of(suspects) if _leads_to(history, carrier)]
        self._bench.each(History.search, onward)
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
            known = self._indexes.releases(package, python=control.python.version, in_use=in_use)
        except InvalidVersion:
            self._not_checked.append(f"Other releases of {package}: it does not come from an index")
        except Unavailable as error:
            self._not_checked.append(f"Other releases of {package}: {error}")
        else:
            releases = self._releases[package] = [each for each in known if not each.version.is_prerelease]
            vary = partial(self._variations.with_release, package)
            self._histories[package] = [
                History(package, direction, releases, self._bench, vary) for direction in _DIRECTIONS
            ]

    def _needed_at(self, package: str) -> str:
        """For a dependency, the date of the package that needs it."""
        needed_by = self._suspects.related.get(package)
        return self._date(needed_by[0]) if needed_by else ""

    def _date(self, package: str) -> str:
        """When the control's release of a package came out, if the index says."""
        if package not in self._releases:
            return ""
        current = Version(self._bench.control.pins[package])
        return next(
            (release.uploaded for release in self._releases[package] if release.version == current), ""
        )


def _leads_to(history: History, carrier: Flip) -> bool:
    """Whether a history is on the side to which a flip moved its package."""
    before, after = (Version(side.pins[history.package]) for side in (carrier.bad, carrier.good))
    return (after > before) == (history.direction == "newer")
