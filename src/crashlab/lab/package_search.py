"""Which packages get how much of a search."""

from collections.abc import Iterable, Sequence

from packaging.version import InvalidVersion, Version

from crashlab.packages.indexes import NoReleaseList, Release, list_releases

from .bench import Bench, Setup
from .flip import Direction, Flip
from .release_search import History
from .suspects import Suspects
from .variations import Variations, moves

_DIRECTIONS: tuple[Direction, ...] = ("newer", "older")


class PackageSearch:
    """Goes from cheap and likely experiments to dear ones, and spares those once something has flipped."""

    def __init__(self, bench: Bench, variations: Variations, not_checked: list[str]) -> None:
        self._bench = bench
        self._variations = variations
        self._not_checked = not_checked
        self._releases: dict[str, list[Release]] = {}
        self._histories: dict[str, list[History]] = {}

    @property
    def flips(self) -> list[Flip]:
        """Those of the likeliest packages first."""
        return [history.flip for history in self._of(self._histories) if history.flip]

    @property
    def newest(self) -> list[Setup]:
        newer = (history for history in self._of(self._histories) if history.direction == "newer")
        return [history.farthest for history in newer if history.farthest and not history.flip]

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
        dragged = [
            name
            for flip in self.flips
            if flip.by_proxy
            for name in moves(flip.bad.pins, flip.good.pins, flip.good.name)
        ]
        self._look_up(dragged)
        self._search(dragged)
        self._search(flip.good.name for flip in self.flips if not flip.by_proxy)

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
            Version(control.pins[package])
            releases = self._releases[package] = list_releases(
                package, control.python, self._bench.installer.uv
            )
        except InvalidVersion:
            self._not_checked.append(f"Other releases of {package}: it does not come from an index")
        except NoReleaseList as error:
            self._not_checked.append(f"Other releases of {package}: {error}")
        else:
            self._histories[package] = [
                History(package, direction, releases, self._bench, self._variations)
                for direction in _DIRECTIONS
            ]

    def _date(self, package: str) -> str:
        """When the control's release of a package came out, if the index says."""
        if package not in self._releases:
            return ""
        current = Version(self._bench.control.pins[package])
        return next(
            (release.uploaded for release in self._releases[package] if release.version == current), ""
        )
